package rows

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/parquet-go/parquet-go"
)

func (t table) arrow(in io.Reader) error {
	stream, err := ipc.NewReader(in)
	if err != nil {
		return err
	}
	defer stream.Release()
	for n := 1; stream.Next(); {
		batch := stream.RecordBatch()
		for i := range int(batch.NumRows()) {
			row := Row{Place: t.place(n), Cells: map[string]string{}}
			for c, column := range batch.Columns() {
				if name := batch.ColumnName(c); slices.Contains(t.columns, name) && column.IsValid(i) {
					row.Cells[name] = strings.Clone(column.ValueStr(i))
				}
			}
			t.visit(row)
			n++
		}
	}
	return stream.Err()
}

func (t table) parquet(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(f, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	n := 0
	for _, group := range file.RowGroups() {
		err := eachRow(group, func(values parquet.Row) {
			n++
			t.visit(Row{Place: t.place(n), Cells: t.cells(file.Schema(), values)})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func eachRow(group parquet.RowGroup, visit func(parquet.Row)) error {
	reader, batch := group.Rows(), make([]parquet.Row, 64)
	defer reader.Close()
	for {
		n, err := reader.ReadRows(batch)
		for _, row := range batch[:n] {
			visit(row)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (t table) cells(schema *parquet.Schema, row parquet.Row) map[string]string {
	cells, structures := map[string]string{}, map[string]map[string]any{}
	for column, values := range row.Range {
		path := schema.Columns()[column]
		name := path[0]
		if !slices.Contains(t.columns, name) {
			continue
		}
		texts := textsOf(values)
		if texts == nil {
			continue
		}
		var value any = texts[0]
		if leaf, _ := schema.Lookup(path...); leaf.MaxRepetitionLevel > 0 {
			value = texts
		}
		if isStructure(schema, name) {
			if structures[name] == nil {
				structures[name] = map[string]any{}
			}
			structures[name][path[1]] = value
			value = structures[name]
		}
		if text, ok := value.(string); ok {
			cells[name] = text
		} else {
			data, _ := json.Marshal(value) // Strings always have a JSON form.
			cells[name] = string(data)
		}
	}
	return cells
}

// textsOf returns the values that are not null.
func textsOf(values []parquet.Value) (texts []string) {
	for _, v := range values {
		if v.Kind() == parquet.Double {
			texts = append(texts, strconv.FormatFloat(v.Double(), 'f', -1, 64))
		} else if !v.IsNull() {
			texts = append(texts, v.String())
		}
	}
	return texts
}

// isStructure tells a column of named fields from a list, whose one field is repeated.
func isStructure(schema *parquet.Schema, name string) bool {
	at := slices.IndexFunc(schema.Fields(), func(f parquet.Field) bool { return f.Name() == name })
	column := schema.Fields()[at]
	return !column.Leaf() && (len(column.Fields()) > 1 || !column.Fields()[0].Repeated())
}
