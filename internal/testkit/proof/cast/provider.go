package cast

import (
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/reknock/reknock/internal/testkit/proof/checker"
)

const flakyClass = "http_500"

// climates has the statuses that the provider draws from, for each weather.
var climates = [][]int{
	{200, 200, 200, 200, 200, 200, 500, lostAnswer, 400},
	{200, 200, 500, 500, lostAnswer, 400}, // a bad deploy
	{200, 429},
	{503, 503, 421, 521},
}

// lostAnswer stands for what a gateway says when the call has had its effect, and the answer has not come back.
const lostAnswer = 0

func (a *actor) makeWeather() {
	a.pause(3 * time.Second)
	a.weather.Store(oneOf[int32](a, 0, 0, 0, 1, 2, 3))
}

// Provide takes a call, and returns its HTTP status.
func (c *Cast) Provide(call checker.Call) (status int) {
	key := fnv.New64a()
	key.Write([]byte(call.Key))
	a := &actor{Cast: c, dice: rand.New(rand.NewPCG(c.Seed^key.Sum64(), uint64(call.Attempt)))}
	status = oneOf(a, climates[c.weather.Load()]...)
	if c.calm.Load() {
		status = http.StatusOK
	}
	if strings.HasPrefix(call.EventID, spoiltID) && call.Attempt == 1 {
		status = http.StatusBadRequest
	}
	call.Applied = status == http.StatusOK || status == lostAnswer
	if status == lostAnswer {
		status = oneOf(a, 502, 504, 520, 524)
	}
	c.History.Add(call)
	a.pause(150 * time.Millisecond)
	return status
}

// Reply is the provider's answer with that status.
func Reply(status int) *http.Response {
	response := &http.Response{StatusCode: status, Header: http.Header{}, Body: http.NoBody}
	if status == http.StatusTooManyRequests {
		response.Header.Set("Retry-After", "1")
	}
	return response
}
