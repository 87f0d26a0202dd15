package provider

import (
	"bytes"
	"encoding/json"

	fast "github.com/segmentio/encoding/json"
)

// Unmarshal decodes JSON several times as fast as the standard library. The fast decoder
// recurses without a limit, so what might be nested deeply goes to the standard one.
func Unmarshal(data []byte, v any) error {
	const safeDepth = 10000
	if len(data) > safeDepth && bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > safeDepth {
		return json.Unmarshal(data, v)
	}
	return fast.Unmarshal(data, v)
}
