package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/app/auth"
	"github.com/reknock/reknock/internal/base/clean"
	"github.com/reknock/reknock/internal/base/limit"
	"github.com/reknock/reknock/internal/base/refuse"
	"github.com/reknock/reknock/internal/base/version"
	"github.com/reknock/reknock/internal/edge/tracing"
	"github.com/reknock/reknock/internal/server"
)

// shortToken is the length under which a token could be guessed.
const shortToken = 16

type serveFlags struct {
	server.Options
	listen, config, tokenFile, logFormat string
	tlsCert, tlsKey                      string
	stopWithStdin                        bool
	logLevel                             slog.Level
	logBuffer                            logBuffer
	auditRetention                       client.Duration
}

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use: "serve", SuggestFor: []string{"start", "run", "server"},
		Short: "Run the server",
		Long: `Run the server. It needs no flag and no file.

The admin token is $` + tokenVariable + `. Without that, one is made on the first start and kept
in the token file, where this user's other reknock commands find it.

With OTEL_EXPORTER_OTLP_ENDPOINT set, each attempt is exported as a span.`,
		Example: `  reknock serve
  reknock serve --db /var/lib/reknock/reknock.db --config reknock.yaml --log-level warn
  REKNOCK_DB=postgres://reknock@db.internal/app reknock serve --listen 0.0.0.0:7411`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := context.WithCancel(cmd.Context())
			defer stop()
			if f.stopWithStdin {
				go func() { _, _ = io.Copy(io.Discard, cmd.InOrStdin()); stop() }()
			}
			err := f.serve(ctx, cmd.ErrOrStderr())
			if errors.Is(err, server.ErrDamaged) {
				return exit(exitDamaged, "%w", err)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", strings.TrimPrefix(client.DefaultURL, "http://"), "the address to listen on")
	dbFlag(flags, &f.DB, "an SQLite file, created if it is missing, or a postgres:// URL")
	flags.StringVar(&f.config, "config", "", "a YAML file that declares queues, providers, schedules, connectors and sources")
	flags.StringVar(&f.tokenFile, "token-file", "", "where the admin token is kept (default: reknock/token in the user's config folder)")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&f.tlsKey, "tls-key", "", "the PEM `file` of that certificate's key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	flags.TextVar(&f.logLevel, "log-level", slog.LevelInfo, "the `level` to log from: debug, info, warn (failures only) or error")
	flags.StringVar(&f.logFormat, "log-format", "auto", "json, text, or auto: text on a terminal")
	flags.TextVar(&f.auditRetention, "audit-retention", client.Duration(server.DefaultAuditRetention), "the `duration` for which audit entries and redrives are kept, 1d at least")
	flags.BoolVar(&f.stopWithStdin, "stop-with-stdin", false, "stop when stdin is closed, so as not to outlive a test that was killed")
	fromEnvironment(flags, "stop-with-stdin", "audit-retention", "listen", "config", "token-file", "tls-cert", "tls-key", "log-level", "log-format")
	allowTargetFlag(flags, &f.AllowTargets)
	return cmd
}

// readOptions completes the server's options. An error is the user's.
func (f *serveFlags) readOptions(ctx context.Context, stderr io.Writer) (err error) {
	asJSON, known := map[string]bool{"json": true, "text": false, "auto": !isTerminal(stderr)}[f.logFormat]
	if !known {
		return errors.New("--log-format must be json, text or auto")
	}
	f.logBuffer.out = stderr
	f.Log, f.AuditRetention = newLogger(&f.logBuffer, asJSON, f.logLevel), f.auditRetention.Std()
	if err = refuse.UnlessWithin("--audit-retention", f.auditRetention, limit.MinAudit, limit.MaxRetention); err == nil && f.config != "" {
		f.Config, err = server.LoadConfig(f.config, f.AllowTargets)
	}
	if err == nil {
		f.Spans, err = tracing.ExporterFromEnvironment(ctx, f.Log)
	}
	return err
}

// serve checks what is cheap first, so that a start that fails leaves no database behind.
func (f *serveFlags) serve(ctx context.Context, stderr io.Writer) error {
	defer f.logBuffer.flush()
	if err := f.readOptions(ctx, stderr); err != nil {
		return exit(exitUsage, "%w", err)
	}
	tokenSource, err := f.findToken()
	if err != nil {
		return err
	}
	listener, scheme, err := f.openListener(ctx)
	if err != nil {
		return err
	}
	defer tendHeap()()
	s, err := server.Open(ctx, f.Options)
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	f.Log.Info("listening", "url", scheme+"://"+listener.Addr().String(), "db", s.DB(), "token_from", tokenSource, "version", version.Full())
	return s.Serve(ctx, listener)
}

func (f *serveFlags) openListener(ctx context.Context) (listener net.Listener, scheme string, err error) {
	var secure *tls.Config
	if f.tlsCert != "" {
		if secure, err = server.LoadTLS(f.tlsCert, f.tlsKey, f.Log); err != nil {
			return nil, "", exit(exitUsage, "%w", err)
		}
	}
	switch listener, err = new(net.ListenConfig).Listen(ctx, "tcp", f.listen); {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, "", fmt.Errorf("%w; stop the server that is running there, or choose another --listen", err)
	case err != nil:
		return nil, "", exit(exitUsage, "%w; --listen takes an address of this machine and a port, such as 127.0.0.1:7411", err)
	case secure != nil:
		return tls.NewListener(listener, secure), "https", nil
	}
	return listener, "http", nil
}

func (f *serveFlags) findToken() (source string, err error) {
	source = tokenVariable
	f.Token = clean.Trim(os.Getenv(tokenVariable))
	if f.Token == "" {
		source = cmp.Or(f.tokenFile, auth.DefaultTokenFile())
		f.Token, err = auth.EnsureToken(source)
	}
	if err == nil && len(f.Token) < shortToken {
		f.Log.Warn("the admin token is short enough to guess", "token_from", source)
	}
	return source, err
}
