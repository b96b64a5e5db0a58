package lance

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/quivergraph/quiver/internal/format/lance/datafile"
	"github.com/quivergraph/quiver/internal/format/lance/wire"
	"github.com/quivergraph/quiver/internal/storage"
)

// findManifestMessage locates the message in a manifest file, which ends with its position, a version and a magic number.
func findManifestMessage(data []byte) (wire.Message, error) {
	const footerBytes = 16
	end := len(data) - footerBytes
	if end < 0 || string(data[len(data)-4:]) != "LANC" {
		return wire.Message{}, errors.New("the Lance manifest footer is missing")
	}
	return parseMessageAt(data[:end], binary.LittleEndian.Uint64(data[end:]))
}

// parseMessageAt returns the message at position of data, which has a 32-bit length prefix.
func parseMessageAt(data []byte, position uint64) (wire.Message, error) {
	if len(data) >= 4 && position <= uint64(len(data)-4) {
		message := data[position+4:]
		if size := int(binary.LittleEndian.Uint32(data[position:])); size <= len(message) {
			return wire.Parse(message[:size]), nil
		}
	}
	return wire.Message{}, wire.ErrMalformed
}

// parseManifest initializes d from data. It shares the data files that previous, which may be nil, also lists.
func (d *Dataset) parseManifest(data []byte, previous *Dataset) error {
	m, err := findManifestMessage(data)
	if err != nil {
		return err
	}
	if version := m.Uint(3); m.Err() != nil {
		return m.Err()
	} else if version != d.version {
		return fmt.Errorf("it describes version %d, not %d", version, d.version)
	}
	if err := checkReaderFlags(d.path, m.Uint(9)); err != nil {
		return err
	}
	if m.Has(6) {
		if d.memWAL, err = parseMemWAL(data, m.Uint(6)); err != nil {
			return err
		}
	}
	if d.fields, err = parseSchema(m); err != nil {
		return err
	}
	fields := make([]arrow.Field, len(d.fields))
	for i, f := range d.fields {
		fields[i] = f.Field
	}
	d.schema = arrow.NewSchema(fields, nil)
	for fragment := range m.Children(2) {
		f, err := d.parseFragment(fragment, previous)
		if err != nil {
			return err
		}
		d.fragments = append(d.fragments, f)
	}
	if err := m.Err(); err != nil || len(d.files) > 0 {
		return err
	}
	// Without data files, only the manifest names the format. Manifests older than format 2.0 omit it.
	var format datafile.Version
	_, _ = fmt.Sscanf(m.Child(15).Text(2), "%d.%d", &format.Major, &format.Minor)
	return format.Check(d.path)
}

func (d *Dataset) parseFragment(m wire.Message, previous *Dataset) (*Fragment, error) {
	f := &Fragment{dataset: d, physicalRows: m.Count(4)}
	for entry := range m.Children(2) {
		file, err := d.parseFile(entry, previous)
		if err != nil {
			return nil, err
		}
		ids, indices := entry.Uints(2), entry.Uints(3)
		if len(ids) != len(indices) {
			return nil, errors.New("a data file lists different numbers of field IDs and column indices")
		}
		if f.columns == nil {
			f.columns = make(map[int32]columnLocation, len(ids))
		}
		for i, id := range ids {
			if index := int32(indices[i]); index >= 0 {
				f.columns[int32(id)] = columnLocation{file, int(index)}
			}
		}
	}
	if !m.Has(2) {
		return nil, errors.New("a fragment has no data file")
	}
	if !m.Has(3) {
		return f, nil
	}
	return f, f.parseDeletionFile(m.Child(3), m.Uint(1))
}

func (d *Dataset) parseFile(m wire.Message, previous *Dataset) (*datafile.File, error) {
	name, size, version := m.Text(1), int64(m.Uint(6)), datafile.Version{Major: m.Count(4), Minor: m.Count(5)}
	if m.Has(7) {
		return nil, newBasePathError(d.path)
	}
	if err := datafile.CheckRelativePath(name); err != nil {
		return nil, err
	}
	if err := version.Check(d.path); err != nil {
		return nil, err
	}
	path := storage.Join(d.path, "data", name)
	file := d.files[path]
	if file == nil && previous != nil && previous.files[path] != nil && previous.files[path].TryRetain(size, version) {
		file = previous.files[path]
	} else if file == nil {
		file = datafile.New(d.store, d.cache, path, size, version)
	}
	d.files[path] = file
	return file, nil
}
