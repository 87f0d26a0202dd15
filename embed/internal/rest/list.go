package rest

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
)

// A List is a reply in OpenAI's form.
type List struct {
	Data []struct {
		Index     int
		Embedding vector
	}
}

// Vectors puts the vectors in the order of their texts.
func (l List) Vectors() ([][]float32, error) {
	vectors := make([][]float32, len(l.Data))
	for _, item := range l.Data {
		if item.Index < 0 || item.Index >= len(vectors) || vectors[item.Index] != nil {
			return nil, fmt.Errorf("the reply's index %d is repeated or out of range", item.Index)
		}
		vectors[item.Index] = item.Embedding
	}
	return vectors, nil
}

// A vector comes as numbers or, from a server that heeds encoding_format, as base64.
type vector []float32

func (v *vector) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]float32)(v))
	}
	var packed []byte
	if err := json.Unmarshal(data, &packed); err != nil {
		return err
	}
	if len(packed)%4 != 0 {
		return errors.New("a packed vector is cut short")
	}
	*v = make(vector, len(packed)/4)
	for i := range *v {
		(*v)[i] = math.Float32frombits(binary.LittleEndian.Uint32(packed[4*i:]))
	}
	return nil
}
