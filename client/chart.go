package client

import "context"

// ChartQuery asks what happened, step by step.
type ChartQuery struct {
	Queue string   `json:"queue,omitzero" minLength:"1" doc:"Default: all of the token's queues together."`
	Span  Duration `json:"span,omitzero" pattern:"[1-9]" doc:"How far to go back. Minutes are kept for 7d. Default: 1h."`
	Step  Duration `json:"step,omitzero" pattern:"[1-9]" doc:"Whole minutes, for 1440 points at most. Default: 1m, or what span needs."`
	Until Time     `json:"until,omitzero" format:"date-time" doc:"A time in the last step. Default: now."`
}

// Chart answers a ChartQuery.
type Chart struct {
	Step  Duration `json:"step"`
	Items []Point  `json:"items" doc:"One for each step, oldest first."`
}

// Point is what happened in one step.
type Point struct {
	At          Time     `json:"at" format:"date-time" doc:"When the step began."`
	Published   int      `json:"published" doc:"New deliveries."`
	Attempts    int      `json:"attempts" doc:"Those that began."`
	Failed      int      `json:"failed" doc:"Attempts that failed or lost their lease, other than throttles."`
	Throttled   int      `json:"throttled"`
	Delivered   int      `json:"delivered"`
	Recovered   int      `json:"recovered" doc:"Those of the delivered that had failed before."`
	Obsolete    int      `json:"obsolete"`
	Expired     int      `json:"expired"`
	Dead        int      `json:"dead" doc:"Deaths."`
	LongestWait Duration `json:"longest_wait" doc:"The longest that a delivery had been due when its attempt began."`
}

// Chart returns counts over time.
func (c *Client) Chart(ctx context.Context, query ChartQuery) (Chart, error) {
	return get[Chart](ctx, c, "chart/get", query)
}
