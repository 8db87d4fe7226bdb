// Preloaded into a process, it counts the calls that change files. At the call that FAULT_CRASH gives, the process
// dies. From the one that FAULT_FULL gives, the disk is full. Half of a write that meets either gets through.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long calls;

static bool fails(int file, const void *bytes, size_t count) {
  const char *crash = getenv("FAULT_CRASH"), *full = getenv("FAULT_FULL");
  long call = ++calls, first = crash ? atol(crash) : full ? atol(full) : -1;
  if (first < 0 || call < first) return false;
  if (call == first && count > 1) syscall(SYS_write, file, bytes, count / 2);
  if (crash) _exit(9);
  errno = ENOSPC;
  return true;
}

ssize_t write(int file, const void *bytes, size_t count) {
  struct stat status;
  bool counts = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
  return counts && fails(file, bytes, count) ? -1 : syscall(SYS_write, file, bytes, count);
}

int fsync(int file) { return fails(file, NULL, 0) ? -1 : (int)syscall(SYS_fsync, file); }

int fdatasync(int file) { return fails(file, NULL, 0) ? -1 : (int)syscall(SYS_fdatasync, file); }

int rename(const char *from, const char *to) {
  return fails(-1, NULL, 0) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
