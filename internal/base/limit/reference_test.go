package limit

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"regexp"
	"strings"
	"testing"

	"github.com/reknock/reknock/client"
	"github.com/reknock/reknock/internal/testkit/manual"
)

func TestTheReferenceHasEachLimit(t *testing.T) {
	files, info := token.NewFileSet(), &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	source, err := parser.ParseFile(files, "limit.go", nil, parser.ParseComments)
	if err == nil {
		_, err = (&types.Config{Importer: importer.Default()}).Check("limit", files, []*ast.File{source}, info)
	}
	if err != nil {
		t.Fatal(err)
	}
	var page string
	for _, declaration := range source.Decls {
		block := declaration.(*ast.GenDecl)
		if block.Doc == nil || block.Tok == token.TYPE {
			continue
		}
		title := regexp.MustCompile(`^[\w ]+`).FindString(block.Doc.Text())
		page += "\n## " + title + "\n\n| Limit | Of |\n|---|---|\n"
		for _, spec := range block.Specs {
			limit := spec.(*ast.ValueSpec)
			what := strings.TrimSpace(limit.Comment.Text())
			if what == "" {
				t.Fatalf("%s needs a comment that says what it bounds", limit.Names[0])
			}
			page += manual.Row(written(info, limit.Values[0], title == "Sizes"), strings.ToUpper(what[:1])+what[1:])
		}
	}
	manual.Hold(t, "docs/reference/limits.md", page)
}

func written(info *types.Info, value ast.Expr, isSize bool) string {
	if room, ok := value.(*ast.CompositeLit); ok {
		field := func(i int) ast.Expr { return room.Elts[i].(*ast.KeyValueExpr).Value }
		return written(info, field(0), false) + " requests, " + written(info, field(1), true)
	}
	switch n, _ := constant.Int64Val(info.Types[value].Value); {
	case info.Types[value].Type.String() == "time.Duration":
		return client.Duration(n).String()
	case !isSize:
		return fmt.Sprint(n)
	case n%(1<<20) == 0:
		return fmt.Sprint(n>>20, " MiB")
	case n%(1<<10) == 0:
		return fmt.Sprint(n>>10, " KiB")
	default:
		return fmt.Sprint(n, " bytes")
	}
}
