package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reknock/reknock/internal/app/backup"
	"github.com/reknock/reknock/internal/base/phrase"
	"github.com/reknock/reknock/internal/base/textfile"
)

// keeping is what a command works with that goes to the database itself.
type keeping struct {
	output
	db       string
	progress backup.Progress
	clear    func() // the line that progress is on
}

// local completes such a command.
func local(cmd *cobra.Command, run func(k keeping, args []string) error) *cobra.Command {
	var db string
	dbFlag(cmd.Flags(), &db, "the store: an SQLite file, or a postgres:// URL")
	asJSON := cmd.Flags().Bool("json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		out := output{stdout: cmd.OutOrStdout(), stderr: cmd.ErrOrStderr(), json: *asJSON}
		line, shown := out.progress(), -1
		defer line.clear()
		defer tendHeap()()
		return run(keeping{out, db, func(stage string, done, total int) {
			if tenths := 1000 * done / max(total, done, 1); tenths != shown {
				shown = tenths
				line.update(fmt.Sprintf("%s: %.1f%%", stage, float64(tenths)/10))
			}
		}, line.clear}, args)
	}
	return cmd
}

// report prints the flaws, and otherwise what was done.
func (k keeping) report(r backup.Report, done string) error {
	k.clear()
	return k.show(r, func() {
		rows := make([][]any, len(r.Flaws))
		for i, flaw := range r.Flaws {
			rows[i] = []any{flaw.Rule, flaw.Count, strings.Join(flaw.Examples, ", ")}
		}
		if len(rows) > 0 {
			k.table("INVARIANT\tBROKEN\tFOR EXAMPLE BY", rows)
		} else {
			k.say(done, phrase.Count(r.Rows, "row", "rows"), r.DB)
		}
		if r.Doubt != nil {
			k.tellDoubt(*r.Doubt)
		}
	})
}

func (k keeping) tellDoubt(d backup.Doubt) {
	k.say("%s may have run since the backup, and will say maybe_sent.", deliveries(d.MaybeSent))
	if d.Held > 0 {
		k.say("on_unknown: hold has sent %d of them to the DLQ, with the class restored.", d.Held)
	}
	k.say("Events that were accepted since are gone. Published again they have the same keys, but cannot say maybe_sent.")
	k.say("Repeat any cancelling, erasing and revoking since the backup.")
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Verify the invariants of a store",
		Long: `Read all of a store, and verify its pages, its counts, and what must hold between its rows.
PostgreSQL's pages are left to pg_amcheck. It changes nothing, and the server may be running.
It exits with 1 if anything is wrong.`,
		Example: "  reknock check\n  reknock check --db monday.db",
		Args:    noArguments,
	}
	return local(cmd, func(k keeping, _ []string) error {
		r, err := backup.Check(cmd.Context(), k.db, k.progress)
		if err == nil {
			err = k.report(r, "Checked %s in %s, and found nothing wrong.")
		}
		if err == nil && len(r.Flaws) > 0 {
			err = fmt.Errorf("%s is damaged; correct or erase a payload that is named, and for all else restore a backup or mend an export", r.DB)
		}
		return err
	})
}

func backupCommand() *cobra.Command {
	var to backup.File
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a store into one file, while the server runs",
		Long: `Copy a store of either kind, as of one moment, into an SQLite file, and check the copy.
The file holds payloads and secrets. It appears whole or not at all. A copy that fails the check
is named FILE.damaged.`,
		Example: "  reknock backup monday.db\n  reknock backup --db /var/lib/reknock/reknock.db --replace /backups/reknock.db",
		Args:    oneArgument,
	}
	replaceFlag(cmd, &to)
	return local(cmd, func(k keeping, args []string) error {
		to.Path = args[0]
		if to.Path == "-" {
			return exit(exitUsage, "a backup needs a file; for a stream, use reknock export")
		}
		r, err := backup.Backup(cmd.Context(), k.db, to, k.progress)
		if err == nil {
			err = k.report(r, "Copied %s to %s, and checked them.")
		}
		if err == nil && len(r.Flaws) > 0 {
			err = fmt.Errorf("the store is damaged, so the copy is named %s; keep your older backups", r.DB)
		}
		return err
	})
}

func replaceFlag(cmd *cobra.Command, to *backup.File) {
	cmd.Flags().BoolVar(&to.Replace, "replace", false, "if FILE exists, replace it once the new one is whole")
}

func exportCommand() *cobra.Command {
	var to backup.File
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write a whole store as JSON Lines",
		Long: `Write a store, as of one moment, as JSON Lines to FILE or to stdout. The server may be
running. An export holds payloads and secrets.`,
		Example: "  reknock export store.jsonl\n  reknock export --db reknock.db | reknock import --db postgres://reknock@db.internal/app",
		Args:    cobra.MaximumNArgs(1),
	}
	replaceFlag(cmd, &to)
	return local(cmd, func(k keeping, args []string) (err error) {
		var r backup.Report
		if len(args) == 0 || args[0] == "-" {
			r.Rows, err = backup.Export(cmd.Context(), k.db, k.stdout, k.progress)
			r.DB, k.stdout = "stdout", k.stderr
		} else {
			to.Path, r.DB = args[0], args[0]
			r.Rows, err = backup.ExportTo(cmd.Context(), k.db, to, k.progress)
		}
		if err != nil {
			return err
		}
		return k.report(r, "Exported %s to %s.")
	})
}

func restoreCommand() *cobra.Command {
	var inPlace bool
	var yes consent
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty store from a backup",
		Long: `Fill a new or empty store of either kind from a backup, in whole or not at all. Start no
server on it until this is done. Work that may have run since the backup is marked maybe_sent,
and in a queue with on_unknown: hold it goes to the DLQ, with the class restored.`,
		Example: `  reknock restore monday.db --db /var/lib/reknock/reknock.db
  reknock restore --in-place --db postgres://reknock@db.internal/app`,
		Args: func(cmd *cobra.Command, args []string) error {
			if inPlace {
				return noArguments(cmd, args)
			}
			return oneArgument(cmd, args)
		},
	}
	cmd.Flags().BoolVar(&inPlace, "in-place", false, "read no FILE, and only mark the work of a store that pg_restore, a snapshot or the like has set back")
	yes.addFlag(cmd)
	return filling(cmd, "Restored %s to %s.", func(k keeping, to backup.Destination, args []string) (backup.Report, error) {
		if !inPlace {
			return backup.Restore(cmd.Context(), args[0], to, k.progress)
		}
		// Nothing here tells a store that was set back from one that is in use.
		asking := session{output: k.output, stdin: cmd.InOrStdin()}
		if err := yes.ask(cmd.Context(), asking, "This cannot be undone. Was the store of --db set back, and are its servers stopped?"); err != nil {
			return backup.Report{}, err
		}
		return backup.RestoreInPlace(cmd.Context(), to.DB, k.progress)
	})
}

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Fill an empty store from an export",
		Long: `Fill a new or empty store of either kind from an export, in FILE or on stdin, in whole or not
at all. Start no server on it until this is done. It is an exact move: if a server has run since
the export, follow it with 'reknock restore --in-place'.`,
		Example: "  reknock import store.jsonl --db postgres://reknock@db.internal/app\n  gunzip < store.jsonl.gz | reknock import --db new.db",
		Args:    cobra.MaximumNArgs(1),
	}
	return filling(cmd, "Imported %s to %s.", func(k keeping, to backup.Destination, args []string) (backup.Report, error) {
		input := cmd.InOrStdin()
		if len(args) > 0 && args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return backup.Report{}, exit(exitUsage, "%w", err)
			}
			defer file.Close()
			input = file
		} else if isTerminal(input) {
			return backup.Report{}, exit(exitUsage, "give a FILE, or pipe an export in")
		}
		return backup.Import(cmd.Context(), textfile.AsUTF8(input), to, k.progress)
	})
}

// filling completes a command that fills a store.
func filling(cmd *cobra.Command, done string, fill func(keeping, backup.Destination, []string) (backup.Report, error)) *cobra.Command {
	allowFlaws := cmd.Flags().Bool("allow-flaws", false, "go on even if what is read breaks invariants")
	return local(cmd, func(k keeping, args []string) error {
		r, err := fill(k, backup.Destination{DB: k.db, AllowFlaws: *allowFlaws}, args)
		switch {
		case errors.Is(err, backup.ErrBadExport):
			return exit(exitUsage, "%w", err)
		case errors.Is(err, backup.ErrFlawed):
			return cmp.Or(k.report(r, done), fmt.Errorf("%s was left empty, since what was read breaks invariants; --allow-flaws takes it as it is", r.DB))
		case err != nil:
			return err
		case len(r.Flaws) > 0:
			defer k.aside().say("%s was filled, with these flaws.", r.DB)
		}
		return k.report(r, done)
	})
}
