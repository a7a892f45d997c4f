package predictions

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/docker/go-units"
)

// maxFaults is how many bad rows are named before reading stops.
const maxFaults = 10

var errRowTooLarge = fmt.Errorf("a prediction may be at most %s", units.BytesSize(MaxRowBytes))

// row is one prediction, and where its JSON is in the file.
type row struct {
	// label tells it from the others: ":LINE" in JSON Lines, "#POSITION" otherwise.
	label                 string
	instance, model, diff string
	offset, size          int64
}

// rowScanner reads a predictions file in constant memory.
type rowScanner struct {
	file   *io.SectionReader
	start  int64 // past a byte order mark
	each   func(row) error
	count  int
	faults []error
}

// scanRows calls each for every prediction of a file in any of the three shapes:
// JSON Lines, a list, or an object keyed by instance. The error names bad rows by line.
func scanRows(r io.ReaderAt, size int64, each func(row) error) error {
	s := &rowScanner{file: io.NewSectionReader(r, 0, size), each: each}
	head := make([]byte, len(utf8BOM))
	if n, _ := r.ReadAt(head, 0); bytes.Equal(head[:n], utf8BOM) {
		s.start = int64(n)
	}
	if err := s.shape()(); err != nil && !errors.Is(err, errEnough) {
		return err
	}
	if len(s.faults) == 0 && s.count == 0 {
		return errors.New("it holds no prediction")
	}
	return errors.Join(s.faults...)
}

func (s *rowScanner) rest() io.Reader {
	return io.NewSectionReader(s.file, s.start, s.file.Size()-s.start)
}

// shape returns the method that reads the file, going by its first value.
func (s *rowScanner) shape() func() error {
	d := newDecoder(s.rest())
	switch first, err := d.Token(); {
	case errors.Is(err, io.EOF):
		return s.lines
	case first == json.Delim('['):
		return s.document(func(d *decoder) error { return s.list(d, "") })
	case first != json.Delim('{'):
		// The shape is unknown, so any complaint about a later line could be wrong.
		return func() error {
			return s.fault(s.valueAt(s.start), errors.New("predictions start with { or [; remove what comes before them"))
		}
	}
	isRow, nested := false, false
	for d.More() {
		key, err := d.Token()
		var value json.RawMessage
		if err != nil || d.next(&value) != nil {
			break
		}
		isRow = isRow || key == "instance_id" || key == "model_patch"
		nested = nested || value[0] == '{' || value[0] == '['
	}
	_, err := d.Token()
	oneLine := s.lineAt(s.start+d.InputOffset()) == s.lineAt(s.valueAt(s.start))
	switch {
	case !isRow && (nested || !oneLine):
		return s.document(s.keyed)
	case !oneLine && (err == nil || !s.secondLineIsRow()):
		return s.document(s.sequence)
	}
	return s.lines
}

// secondLineIsRow tells JSON Lines whose first row is cut short from indented JSON.
func (s *rowScanner) secondLineIsRow() bool {
	lines := bufio.NewScanner(s.rest())
	lines.Buffer(nil, MaxRowBytes)
	lines.Scan()
	return lines.Scan() && strings.HasPrefix(lines.Text(), "{")
}

func (s *rowScanner) lines() error {
	var next int64
	offset, line := s.start, 0
	lines := bufio.NewScanner(s.rest())
	lines.Buffer(nil, MaxRowBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, token, err := bufio.ScanLines(data, atEOF)
		next = int64(advance)
		return advance, token, err
	})
	for ; lines.Scan(); offset += next {
		line++
		// Files that were joined have a byte order mark in the middle.
		raw := bytes.TrimPrefix(lines.Bytes(), utf8BOM)
		if len(bytes.TrimSpace(raw)) == 0 {
			continue
		}
		if err := s.take(raw, "", ":"+strconv.Itoa(line), offset+int64(len(lines.Bytes())-len(raw))); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return s.fault(offset, errRowTooLarge)
	}
	return lines.Err()
}

// document wraps a reader of the whole file as JSON, placing its syntax errors.
func (s *rowScanner) document(read func(*decoder) error) func() error {
	return func() error {
		d := newDecoder(s.rest())
		err := read(d)
		if err == nil {
			if _, end := d.Token(); !errors.Is(end, io.EOF) {
				return s.fault(s.start+d.InputOffset(), errors.New("text follows the end of the predictions"))
			}
		}
		var syntax *json.SyntaxError
		switch {
		case errors.As(err, &syntax):
			err = fmt.Errorf("not valid JSON: %w", err)
		case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
			err = errors.New("the file is cut short")
		case !errors.Is(err, errRowTooLarge):
			return err
		}
		return s.fault(s.valueAt(s.start+d.InputOffset()), err)
	}
}

// sequence reads rows up to the end of the file or of the list that holds them.
func (s *rowScanner) sequence(d *decoder) error { return s.sequenceOf(d, "") }

func (s *rowScanner) sequenceOf(d *decoder, instance string) error {
	for d.More() {
		if err := s.value(d, instance); err != nil {
			return err
		}
	}
	return nil
}

func (s *rowScanner) list(d *decoder, instance string) error {
	return d.within(func() error { return s.sequenceOf(d, instance) })
}

func (s *rowScanner) keyed(d *decoder) error {
	return d.within(func() error {
		for d.More() {
			key, err := d.Token()
			if err != nil {
				return err
			}
			instance, _ := key.(string)
			read, first := s.value, make([]byte, 1)
			if _, _ = s.file.ReadAt(first, s.valueAt(s.start+d.InputOffset())); first[0] == '[' {
				read = s.list
			}
			if err := read(d, instance); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *rowScanner) value(d *decoder, instance string) error {
	var raw json.RawMessage
	if err := d.next(&raw); err != nil {
		return err
	}
	return s.take(raw, instance, "#"+strconv.Itoa(s.count+1), s.start+d.InputOffset()-int64(len(raw)))
}

func (s *rowScanner) take(raw []byte, key, label string, offset int64) error {
	s.count++
	r, err := parseRow(raw)
	if r.instance == "" {
		r.instance = key
	}
	if err == nil && r.instance == "" {
		err = errors.New("instance_id is missing")
	}
	if err != nil {
		return s.fault(offset, err)
	}
	r.label, r.offset, r.size = label, offset, int64(len(raw))
	return s.each(r)
}

var errEnough = errors.New("and perhaps more")

func (s *rowScanner) fault(offset int64, err error) error {
	s.faults = append(s.faults, fmt.Errorf("line %d: %w", s.lineAt(offset), err))
	if len(s.faults) < maxFaults {
		return nil
	}
	s.faults = append(s.faults, errEnough)
	return errEnough
}

func (s *rowScanner) lineAt(offset int64) int {
	line, buf := 1, make([]byte, 64<<10)
	for r := io.NewSectionReader(s.file, 0, offset); ; {
		n, err := r.Read(buf)
		line += bytes.Count(buf[:n], []byte{'\n'})
		if err != nil {
			return line
		}
	}
}

// valueAt skips the blanks and separators at offset.
func (s *rowScanner) valueAt(offset int64) int64 {
	r := bufio.NewReaderSize(io.NewSectionReader(s.file, offset, s.file.Size()-offset), 64)
	for {
		if b, err := r.ReadByte(); err != nil || !strings.ContainsRune(" \t\r\n,:", rune(b)) {
			return offset
		}
		offset++
	}
}

// optional is a JSON string that may be null, and knows whether it was there at all.
type optional struct {
	present bool
	text    string
}

func (o *optional) UnmarshalJSON(data []byte) error {
	o.present = true
	if json.Unmarshal(data, &o.text) != nil {
		return errors.New("model_patch must be a string or null")
	}
	return nil
}

func parseRow(raw []byte) (row, error) {
	var fields struct {
		Instance string   `json:"instance_id"`
		Model    string   `json:"model_name_or_path"`
		Patch    optional `json:"model_patch"`
	}
	err := json.Unmarshal(raw, &fields)
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax):
		err = fmt.Errorf("not valid JSON: %w", err)
	case errors.As(err, &mistyped) && mistyped.Field != "":
		err = fmt.Errorf("%s must be a string", mistyped.Field)
	case errors.As(err, &mistyped):
		err = errors.New("a prediction is an object with instance_id and model_patch")
	case err == nil && !fields.Patch.present:
		err = errors.New("model_patch is missing; use null for no patch")
	}
	return row{instance: strings.TrimSpace(fields.Instance), model: fields.Model, diff: fields.Patch.text}, err
}

// decoder is a json.Decoder that refuses to hold more than MaxRowBytes at once.
type decoder struct {
	*json.Decoder
	source io.Reader
	left   int
}

func newDecoder(r io.Reader) *decoder {
	d := &decoder{source: r, left: MaxRowBytes}
	d.Decoder = json.NewDecoder(d)
	return d
}

func (d *decoder) Read(p []byte) (int, error) {
	if d.left <= 0 {
		return 0, errRowTooLarge
	}
	n, err := d.source.Read(p[:min(len(p), d.left)])
	d.left -= n
	return n, err
}

func (d *decoder) next(raw *json.RawMessage) error {
	d.left = MaxRowBytes
	return d.Decode(raw)
}

// within calls read between an opening bracket and its closing one.
func (d *decoder) within(read func() error) error {
	if _, err := d.Token(); err != nil {
		return err
	}
	if err := read(); err != nil {
		return err
	}
	_, err := d.Token()
	return err
}
