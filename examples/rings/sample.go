package main

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/parquet-go/parquet-go"
)

type transfer struct {
	Payer  int64     `parquet:"payer"`
	Payee  int64     `parquet:"payee"`
	At     time.Time `parquet:"at,timestamp(millisecond)"`
	Amount float64   `parquet:"amount"`
}

var newYear = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// generateTransfers makes a year of about ten transfers for each account, mostly to accounts with nearby numbers.
func generateTransfers(n int) []transfer {
	random, accounts := rand.New(rand.NewPCG(1, 2)), int64(n/10+1)
	transfers := make([]transfer, n)
	for i := range transfers {
		payer := random.Int64N(accounts)
		payee := payer/200*200 + random.Int64N(200)
		if random.IntN(5) == 0 {
			payee = random.Int64N(accounts)
		}
		at := newYear.Add(time.Duration(random.Int64N(366*24*3600)) * time.Second)
		transfers[i] = transfer{payer, payee, at, float64(random.IntN(100_000)) / 100}
	}
	return transfers
}

// writeTransfers makes a directory with a partition for each month, as Hive and Spark do.
func writeTransfers(directory string, transfers []transfer) error {
	if err := os.Mkdir(directory, 0o755); err != nil {
		return err
	}
	months := map[string][]transfer{}
	for _, t := range transfers {
		partition := filepath.Join(directory, "month="+t.At.Format("2006-01"))
		months[partition] = append(months[partition], t)
	}
	for partition, rows := range months {
		if err := os.Mkdir(partition, 0o755); err != nil {
			return err
		}
		if err := parquet.WriteFile(filepath.Join(partition, "part-0.parquet"), rows); err != nil {
			return err
		}
	}
	return nil
}
