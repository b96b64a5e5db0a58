package socialgraph_test

import (
	"context"
	"fmt"
	"log"

	"github.com/quivergraph/quiver"
	"github.com/quivergraph/quiver/socialgraph"
)

func ExampleConfig() {
	ctx := context.Background()
	config, err := socialgraph.Config(socialgraph.Options{People: 1000})
	if err != nil {
		log.Fatal(err)
	}
	engine, err := quiver.Open(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	defer engine.Close()

	result, err := engine.Query(ctx, "MATCH (:Person)-[:LIVES_IN]->(:City) RETURN count(*)", nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Collect())
	// Output: [[1000]] <nil>
}
