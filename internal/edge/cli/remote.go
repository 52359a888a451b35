package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/pemfile"
)

const tokenVariable = "REKNOCK_TOKEN"

// session is what a command that talks to a server works with.
type session struct {
	*client.Client
	output
	stdin io.Reader
}

// connection is the flags that lead to a server.
type connection struct{ address, tokenFile, authority string }

func (c *connection) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.address, "url", client.DefaultURL, "the server")
	flags.StringVar(&c.tokenFile, "token-file", "", "a file that holds the token, if $"+tokenVariable+" does not (default: that of a local server)")
	flags.StringVar(&c.authority, "tls-ca", "", "a PEM `file` of the authorities to trust, in the place of the system's")
	fromEnvironment(flags, "url", "token-file", "tls-ca")
}

func (c *connection) open() (_ *client.Client, hasToken bool, _ error) {
	server, err := parseServer(c.address, c.authority != "")
	if err != nil {
		return nil, false, err
	}
	token, err := findToken(server, c.tokenFile)
	if err != nil {
		return nil, false, exit(exitUnauthenticated, "%w", err)
	}
	options, err := trusting(c.authority)
	if err != nil {
		return nil, false, exit(exitUsage, "--tls-ca: %w", err)
	}
	// A person would rather hear at once that the server is away, and may ask for a hundred thousand changes in one call.
	options = append(options, client.WithRetries(0), client.WithTimeout(90*time.Second))
	return client.New(server.String(), token, options...), token != "", nil
}

// remote completes a command that talks to a server.
func remote(cmd *cobra.Command, run func(ctx context.Context, s session, args []string) error) *cobra.Command {
	var to connection
	to.addFlags(cmd.Flags())
	asJSON := cmd.Flags().Bool("json", false, "print JSON, as the API would")
	completeNames(cmd, &to)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, hasToken, err := to.open()
		if err != nil {
			return err
		}
		out := output{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), json: *asJSON}
		err = run(cmd.Context(), session{c, out, cmd.InOrStdin()}, args)
		if !hasToken && client.CodeOf(err) == client.CodeUnauthenticated {
			return exit(exitUnauthenticated, "there is no token in %s; set %s or --token-file to the server's", auth.DefaultTokenFile(), tokenVariable)
		}
		return err
	}
	return cmd
}

func parseServer(address string, secure bool) (*url.URL, error) {
	address = clean.Unquote(address)
	if !strings.Contains(address, "://") {
		address = map[bool]string{false: "http://", true: "https://"}[secure] + address
	}
	server, err := url.Parse(address)
	if err != nil || server.Host == "" || server.Scheme != "http" && server.Scheme != "https" {
		return nil, exit(exitUsage, "--url must be a URL such as %s", client.DefaultURL)
	}
	return server, nil
}

func trusting(file string) ([]client.Option, error) {
	if file == "" {
		return nil, nil
	}
	roots, err := pemfile.Authorities(file)
	return []client.Option{client.WithRootCAs(roots)}, err
}

// findToken sends the local server's token to a local server only.
func findToken(server *url.URL, file string) (string, error) {
	if token := clean.Trim(os.Getenv(tokenVariable)); token != "" {
		return token, nil
	}
	if file != "" {
		token, err := auth.ReadToken(file)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("there is no token file %s; a server makes it at its first start, unless it has %s", file, tokenVariable)
		}
		return token, err
	}
	address, _ := netip.ParseAddr(server.Hostname()) // a name is the zero address, which is not loopback
	if !address.IsLoopback() && server.Hostname() != "localhost" {
		return "", errors.New("a server on another machine needs its token; set " + tokenVariable + " or --token-file")
	}
	token, err := auth.ReadToken(auth.DefaultTokenFile())
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil // most likely no server has been started, and the call will say so
	}
	return token, err
}
