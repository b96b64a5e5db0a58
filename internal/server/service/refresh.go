package service

import (
	"context"
	"time"

	"github.com/quivergraph/quiver/internal/frontend/report"
)

// RefreshPeriodically refreshes the engine every interval until ctx is canceled. After a failure the previous snapshot is still served.
func (s *Service) RefreshPeriodically(ctx context.Context, interval time.Duration) {
	lastFailure := ""
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		switch err := s.Engine.Refresh(ctx); {
		case err == nil:
			s.Metrics.refreshes.Inc()
			s.logChangedTables()
			lastFailure = ""
		case ctx.Err() == nil:
			s.Metrics.refreshFailures.Inc()
			if err.Error() != lastFailure { // a source can stay broken for many intervals
				s.Logger.Warn("refresh failed; serving the previous snapshot", "error", err)
			}
			lastFailure = err.Error()
		}
	}
}

// logChangedTables logs each table whose indexes the last refresh updated or rebuilt.
func (s *Service) logChangedTables() {
	for _, table := range report.ListTables(s.Engine.Stats()) {
		if table.Change != "reused" {
			s.Logger.Info("refreshed", "table", table.Name, "rows", table.Rows, "version", table.Version, "indexes", table.Change)
		}
	}
}
