package sqlite

import "golang.org/x/sys/windows"

func diskSpace(folder string) (free, total int64, _ error) {
	var available, size uint64
	name, err := windows.UTF16PtrFromString(folder)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &available, &size, nil)
	}
	return int64(available), int64(size), err
}
