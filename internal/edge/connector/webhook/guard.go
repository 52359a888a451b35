package webhook

import (
	"fmt"
	"net/netip"
	"slices"
	"syscall"

	"code.dny.dev/ssrf"
)

// public knows the ranges that IANA has set aside: private, loopback, link-local and the rest.
var public = ssrf.New()

// guard keeps whoever may set a queue from reaching into the server's own network.
type guard struct {
	allowed []netip.Prefix
}

type blockedError struct {
	address netip.Addr
	why     string
}

func (e *blockedError) Error() string {
	return fmt.Sprintf("%s %s; to allow it, start the server with --allow-target %s",
		e.address, e.why, netip.PrefixFrom(e.address, e.address.BitLen()))
}

func (g guard) check(scheme string, address netip.Addr) error {
	address = address.Unmap().WithZone("")
	switch {
	case slices.ContainsFunc(g.allowed, func(p netip.Prefix) bool { return p.Contains(address) }):
		return nil
	case public.SafeAddr(address) != nil:
		return &blockedError{address, "is not a public address"}
	case scheme != "https":
		return &blockedError{address, "may be reached over HTTPS only"}
	}
	return nil
}

// control checks the very address that is about to be dialled. A check of the name
// would not do: it can resolve to something else a moment later.
func (g guard) control(scheme string) func(network, address string, _ syscall.RawConn) error {
	return func(_, address string, _ syscall.RawConn) error {
		dialled, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return g.check(scheme, dialled.Addr())
	}
}
