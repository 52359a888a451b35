//go:build unix

package sqlite

import "syscall"

func diskSpace(folder string) (free, total int64, _ error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(folder, &stat)
	return int64(stat.Bavail * uint64(stat.Bsize)), int64(stat.Blocks * uint64(stat.Bsize)), err
}
