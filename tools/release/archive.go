package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"time"
)

// stamp is the time of each file. With that and with no owner, one commit always makes the same archives.
var stamp = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func writeArchive(name string, files fs.FS, write func(io.Writer, fs.FS) error) error {
	var archive bytes.Buffer
	if err := write(&archive, files); err != nil {
		return err
	}
	return os.WriteFile(name, archive.Bytes(), 0o644)
}

func writeTarball(w io.Writer, files fs.FS) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	err := addEach(files, func(name string, mode fs.FileMode, size int) (io.Writer, error) {
		return archive, archive.WriteHeader(&tar.Header{Name: name, Mode: int64(mode), Size: int64(size), ModTime: stamp})
	})
	return errors.Join(err, archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, files fs.FS) error {
	archive := zip.NewWriter(w)
	err := addEach(files, func(name string, mode fs.FileMode, _ int) (io.Writer, error) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: stamp}
		header.SetMode(mode)
		return archive.CreateHeader(header)
	})
	return errors.Join(err, archive.Close())
}

func addEach(files fs.FS, begin func(name string, mode fs.FileMode, size int) (io.Writer, error)) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		mode := fs.FileMode(0o644)
		if base := path.Base(name); base == "reknock" || base == "reknock.exe" || base == "bin.js" {
			mode = 0o755
		}
		w, err := begin(name, mode, len(data))
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
}
