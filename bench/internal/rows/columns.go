package rows

import (
	"errors"
	"io"
	"os"
)

func (t table) parquet(*os.File) error { return errors.ErrUnsupported }
func (t table) arrow(io.Reader) error  { return errors.ErrUnsupported }
