package disk

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"io"
	"os"
)

// ReadJSON decodes a file into value.
func ReadJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// WriteJSON replaces a file with value, in one step.
func WriteJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Write(path, data)
}

// ReadGob decodes a file into value.
func ReadGob(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(value)
}

// WriteGob replaces a file with value, in one step.
func WriteGob(path string, value any) error {
	return Replace(path, func(w io.Writer) error { return gob.NewEncoder(w).Encode(value) })
}
