package file

import (
	_ "embed"
	"strings"
)

//go:embed schema.json
var schema string

// Schema is the JSON Schema of devtask.yaml.
func Schema() string { return strings.TrimSpace(schema) }
