package dataset

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"drydock/internal/text"
)

// Row is one record of a table, by column name. A cell that it lacks is "".
type Row map[string]string

// ReadTable reads a CSV file whose first record names the columns, among them all
// of required. Blank records are skipped, and cells are trimmed.
func ReadTable(path string, required ...string) ([]Row, error) {
	content, err := text.Read(path)
	if err != nil {
		return nil, err
	}
	in := csv.NewReader(strings.NewReader(content))
	in.FieldsPerRecord, in.TrimLeadingSpace = -1, true
	header, err := in.Read()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for i, name := range header {
		header[i] = strings.ToLower(strings.TrimSpace(name))
	}
	for _, name := range required {
		if !slices.Contains(header, name) {
			return nil, fmt.Errorf("%s has no column %q; restore the file from the dataset's repository", path, name)
		}
	}
	records, err := in.ReadAll()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var rows []Row
	for _, record := range records {
		if strings.TrimSpace(strings.Join(record, "")) == "" {
			continue
		}
		row := Row{}
		for i, cell := range record[:min(len(record), len(header))] {
			row[header[i]] = strings.TrimSpace(cell)
		}
		rows = append(rows, row)
	}
	return rows, nil
}
