package model2vec

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
)

// A tensor is one of a safetensors file: the length of a JSON header in eight bytes,
// that header, and little-endian data. It stays as stored, so that loading is quick.
type tensor struct {
	Type    string `json:"dtype"`
	Shape   []int
	Offsets [2]int `json:"data_offsets"`
	data    []byte
}

func parseTensors(file []byte) (map[string]*tensor, error) {
	if len(file) < 8 || binary.LittleEndian.Uint64(file) > uint64(len(file)-8) {
		return nil, errors.New("it is cut short, or is no safetensors file")
	}
	end := 8 + binary.LittleEndian.Uint64(file)
	var header map[string]json.RawMessage
	if err := json.Unmarshal(file[8:end], &header); err != nil {
		return nil, err
	}
	delete(header, "__metadata__")
	tensors, data := map[string]*tensor{}, file[end:]
	for name, description := range header {
		t := new(tensor)
		if err := json.Unmarshal(description, t); err != nil {
			return nil, err
		}
		size := t.width()
		if size == 0 {
			return nil, fmt.Errorf("%s has the unsupported type %q", name, t.Type)
		}
		for _, n := range t.Shape {
			if n < 1 || n > len(data)/size {
				return nil, fmt.Errorf("%s is cut short", name)
			}
			size *= n
		}
		start := t.Offsets[0]
		if start < 0 || start > len(data)-size || t.Offsets[1] != start+size {
			return nil, fmt.Errorf("%s is cut short", name)
		}
		t.data, tensors[name] = data[start:start+size], t
	}
	return tensors, nil
}

func (t *tensor) width() int {
	switch t.Type {
	case "I8":
		return 1
	case "F16":
		return 2
	case "F32", "I32":
		return 4
	case "F64", "I64":
		return 8
	}
	return 0
}

func (t *tensor) len() int { return len(t.data) / t.width() }

func (t *tensor) at(i int) float64 {
	switch t.Type {
	case "I8":
		return float64(int8(t.data[i]))
	case "F16":
		return float64(half(binary.LittleEndian.Uint16(t.data[2*i:])))
	case "F32":
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(t.data[4*i:])))
	case "I32":
		return float64(int32(binary.LittleEndian.Uint32(t.data[4*i:])))
	case "I64":
		return float64(int64(binary.LittleEndian.Uint64(t.data[8*i:])))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(t.data[8*i:]))
}

// half widens a finite float16. Multiplying moves the exponent's bias, for subnormals too.
func half(bits uint16) float32 {
	return math.Float32frombits(uint32(bits&0x8000)<<16|uint32(bits&0x7FFF)<<13) * 0x1p112
}

// addRow has a loop for each type that tables commonly have.
func (t *tensor) addRow(sum []float32, row int, weight float32) {
	data := t.data[row*len(sum)*t.width():]
	switch t.Type {
	case "I8":
		for d, x := range data[:len(sum)] {
			sum[d] += weight * float32(int8(x))
		}
	case "F16":
		for d := range sum {
			sum[d] += weight * half(binary.LittleEndian.Uint16(data[2*d:2*d+2]))
		}
	case "F32":
		for d := range sum {
			sum[d] += weight * math.Float32frombits(binary.LittleEndian.Uint32(data[4*d:4*d+4]))
		}
	default:
		for d := range sum {
			sum[d] += weight * float32(t.at(row*len(sum)+d))
		}
	}
}
