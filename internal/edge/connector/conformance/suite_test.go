package conformance

import (
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/reknock/reknock/internal/edge/cli"
	"github.com/reknock/reknock/internal/testkit/sandbox"
)

func TestMain(m *testing.M) {
	// No test may find the credentials of the machine, or ask for them.
	for name, value := range map[string]string{"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull} {
		os.Setenv(name, value)
	}
	if len(os.Args) > 1 && os.Args[1] == dieCommand {
		serveUntilKilled(os.Args[2], os.Args[3], os.Args[4])
	}
	if len(os.Args) > 1 && os.Args[1] == "adopt" {
		os.Exit(cli.Main(os.Args[1:]))
	}
	sandbox.Main(m)
}

func TestConnectors(t *testing.T) {
	for name, begin := range map[string]func(*testing.T) rig{
		"rabbitmq": startRabbitMQ, "sqs": startSQS, "sqs-fifo": startFIFO, "redis": startRedis, "kafka": startKafka, "smtp": startMailpit,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := begin(t)
			out, in := r.create(t), r.create(t) // now, since a quorum queue that is only just made may not survive a crash
			t.Run("up", func(t *testing.T) {
				each(t, r, aPushArrivesWithItsKey, whatIsTooLargeDiesAlone, aWrongLoginIsUnavailable, aStrangeCertificateIsRefused)
				each(t, r, aMissingDestinationIsUnavailable, messagesBecomeEvents, anyBodyComesOutAsItWentIn, whatIsRefusedIsSetAside,
					aKillBeforeTheAckLosesNothing, wakeUpsRunEachAttemptOnce)
				each(t, r, whatIsTakenIsHeld, nothingIsTakenUntilAQueueSubscribes, nothingIsTakenUntilTheStoreTakesWrites, aFullQueueTakesNothing, aStopHandsNothingBack)
				each(t, r, attributesReachWorkersAndTargets, publishedHeadersGoWithThePayload, placesThatAreMadeAgainAreFound)
				if r.traits().log {
					each(t, r, eachSourceOfALogGetsAllFromItsOwnStart)
				}
				each(t, r, deadLettersAreAdoptedAndRedrivenWithinTheCap, adoptingAgainAndAgainCostsNothing, theDeathOfALiveDeliveryIsHeldUntilThatEnds)
				each(t, r, aPropertyOfAnyTypeComesBack, aSharedDLQGoesBackToEachQueue, aFullQueueIsNoSuccess, theCommandAdoptsUpToItsLimit,
					aRedriveKeepsItsRoutingKeyAndReachesOneQueue, whatIsParkedAgainIsDeadAgain, restartsNeverReachTheDeliveryLimit, aUserWhoMayOnlyReadLosesNothing, aStreamIsRefused,
					headersThatTheLibraryCannotReadStopNothing, headersThatFillAFrameAreSetAside)
				each(t, r, tenAttributesComeOutWithTheirTypes, whatSQSHasNoPlaceForGoesInOneAttribute)
				each(t, r, anEntryIsAnObjectOfItsFields, fieldsComeOutInTheirOrder)
				each(t, r, aRecordComesOutWithItsKeyAndHeaders, aPartitionThatCannotBeReadIsNotHealthy, onlyARefusalAfterTheAppendLeavesDoubt)
				each(t, r, noPayloadAddsAHeader)
			})
			// These concern the whole server, and so take turns.
			t.Run("refusing", func(t *testing.T) { aFaultOfAllKillsNothingAndIsNotHealthy(t, r) })
			t.Run("draining", func(t *testing.T) { each(t, r, aSourceDrainsABrokerThatTakesNothing) })
			t.Run("restart", func(t *testing.T) { aRestartLosesNothing(t, r, out, in) })
		})
	}
}

// each runs the cases side by side, if the rig is of the sort that they need.
func each[Rig any](t *testing.T, r rig, cases ...func(*testing.T, Rig)) {
	fitting, fits := r.(Rig)
	for i := 0; fits && i < len(cases); i++ {
		name := runtime.FuncForPC(reflect.ValueOf(cases[i]).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) {
			t.Parallel()
			cases[i](t, fitting)
		})
	}
}
