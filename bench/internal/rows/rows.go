// Package rows reads tables in the containers that datasets come in: Parquet, Arrow,
// JSON and JSON Lines, alone or in the folders that the hub and its library make.
package rows

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"drydock/internal/text"
)

// Row is one row of a table.
type Row struct {
	// Place is the file's name and the number of the line or the row.
	Place string
	// Cells has the wanted columns that are not null, as text. A list is a JSON array, and a structure an object.
	Cells map[string]string
	// Err says why the row cannot be read.
	Err error
}

// Read passes visit each row of a file, whose format is told by its content.
func Read(path string, columns []string, visit func(Row)) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	in := bufio.NewReaderSize(f, 1<<20)
	head, _ := in.Peek(64) // A short file has a short head.
	t := table{path, columns, visit}
	switch starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }; {
	case starts("PAR1"):
		err = guarded("Parquet", func() error { return t.parquet(f) })
	case starts("ARROW1"):
		_, _ = in.Discard(8) // The file format is this mark and then a stream.
		fallthrough
	case starts("\xff\xff\xff\xff"):
		err = guarded("Arrow", func() error { return t.arrow(in) })
	case starts("version https://git-lfs"):
		err = errors.New("it is a Git LFS pointer, not the data; run `git lfs pull` there")
	case starts("\x1f\x8b"):
		var unzipped io.Reader
		if unzipped, err = gzip.NewReader(in); err == nil {
			err = t.json(unzipped)
		}
	default:
		err = t.json(in)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// guarded turns a decoder's panic on damaged input into an error.
func guarded(format string, read func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("%v", p)
		}
		if err != nil {
			err = fmt.Errorf("the %s file is damaged or cut short (%w); download it again", format, err)
		}
	}()
	return read()
}

type table struct {
	path    string
	columns []string
	visit   func(Row)
}

func (t table) place(n int) string { return fmt.Sprintf("%s row %d", t.path, n) }

func (t table) json(in io.Reader) error {
	raw, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	whole := []byte(text.Decode(raw))
	data := bytes.TrimSpace(whole)
	switch {
	case len(data) == 0:
		return errors.New("the file is empty")
	case data[0] != '[' && !bytes.Contains(data, []byte("\n{")) && data[0] != '{':
		return errors.New("it is not Parquet, Arrow, JSON or JSON Lines")
	}
	first, _, _ := bytes.Cut(data, []byte("\n"))
	if indented := len(bytes.TrimSpace(first)) == 1 || data[0] == '[' && !json.Valid(first); indented || json.Valid(data) {
		return t.documents(data)
	}
	// Line by line, a damaged row costs no other.
	for i, line := range bytes.Split(whole, []byte("\n")) {
		if len(bytes.TrimSpace(line)) > 0 {
			t.object(fmt.Sprintf("%s:%d", t.path, i+1), line)
		}
	}
	return nil
}

// documents reads JSON values that may each span many lines.
func (t table) documents(data []byte) error {
	for decoder, n := json.NewDecoder(bytes.NewReader(data)), 0; decoder.InputOffset() < int64(len(data)); {
		var document json.RawMessage
		if err := decoder.Decode(&document); err != nil {
			return fmt.Errorf("the JSON is damaged or cut short: %w", err)
		}
		for _, row := range rowsOf(document) {
			n++
			t.object(t.place(n), row)
		}
	}
	return nil
}

// rowsOf returns the rows of a JSON value: an array of them, an object of them by name, or one alone.
func rowsOf(document json.RawMessage) (rows []json.RawMessage) {
	var named map[string]json.RawMessage
	if json.Unmarshal(document, &rows) == nil {
		return rows
	} else if json.Unmarshal(document, &named) != nil {
		return []json.RawMessage{document}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		value := named[name]
		if len(named) == 1 && value[0] == '[' {
			return rowsOf(value)
		}
		if rows = append(rows, value); value[0] != '{' {
			return []json.RawMessage{document}
		}
	}
	return rows
}

func (t table) object(place string, data []byte) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		if json.Valid(data) {
			err = errors.New("it is another kind of value")
		}
		t.visit(Row{Place: place, Err: fmt.Errorf("not a JSON object: %w", err)})
		return
	}
	row := Row{Place: place, Cells: map[string]string{}}
	for _, column := range t.columns {
		var cell string
		switch value := fields[column]; {
		case value == nil || string(value) == "null":
		case json.Unmarshal(value, &cell) == nil:
			row.Cells[column] = cell
		default:
			row.Cells[column] = string(value)
		}
	}
	t.visit(row)
}
