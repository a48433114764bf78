// Preloaded into a process and its children, this keeps what POSIX promises to keep of a folder through a power cut, and
// no more: each file's bytes as of its last sync, and each folder's entries as of its last sync. disk.ts reads the result.
//
//   POWER_CUT_DISK    The folder, as a real path. All that it holds at the start counts as synced.
//   POWER_CUT_SHADOW  Gets one file for each inode: its bytes, or for a folder "INODE f|d NAME\0" for each entry.
//   POWER_CUT_AT      The processes' syncs count from 1. Whichever begins this one, or a later one, is killed there.
//   POWER_CUT_IGNORE  Syncs of paths that hold this text keep nothing, as on a disk that lies.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_INODES 512

static const char *disk, *shadow, *ignored;
// The count is in a file that all the processes map, and lock while they sync.
static long *syncs_left;
static int count_file;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct { ino_t inode; int fd; } held[MAX_INODES];
static int held_count;

static void require(int holds, const char *what) {
  if (holds) return;
  perror(what);
  abort();
}

// A descriptor that is never closed, since closing one drops SQLite's locks on the file. It also keeps the inode's
// number from being used again. -1 if the file has just been removed.
static int hold(int folder, const char *name, struct stat *info) {
  if (fstatat(folder, name, info, 0) != 0) return -1;
  for (int n = 0; n < held_count; n++)
    if (held[n].inode == info->st_ino) return held[n].fd;
  require(held_count < MAX_INODES, "power cut: too many files");
  int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return -1;
  held[held_count].inode = info->st_ino;
  return held[held_count++].fd = fd;
}

static void copy_bytes(int fd, FILE *out) {
  char bytes[65536];
  ssize_t count;
  for (off_t at = 0; (count = pread(fd, bytes, sizeof bytes, at)) > 0; at += count) fwrite(bytes, 1, count, out);
  require(count == 0, "power cut: read");
}

static void keep(int folder, const char *name, int is_deep);

static void list_entries(int fd, FILE *out, int is_deep) {
  DIR *entries = fdopendir(openat(fd, ".", O_RDONLY | O_CLOEXEC));
  require(entries != NULL, "power cut: list");
  struct stat info;
  for (struct dirent *entry; (entry = readdir(entries));) {
    const char *name = entry->d_name;
    if (!strcmp(name, ".") || !strcmp(name, "..") || hold(fd, name, &info) < 0) continue;
    fprintf(out, "%llu %c %s%c", (unsigned long long)info.st_ino, S_ISDIR(info.st_mode) ? 'd' : 'f', name, 0);
    if (is_deep) keep(fd, name, 1);
  }
  closedir(entries);
}

// The copy gets its name last, so the process may be killed at any moment.
static void keep(int folder, const char *name, int is_deep) {
  struct stat info;
  int fd = hold(folder, name, &info);
  require(fd >= 0, "power cut: open");
  char copy[PATH_MAX], draft[PATH_MAX + 8];
  snprintf(copy, sizeof copy, "%s/%llu", shadow, (unsigned long long)info.st_ino);
  snprintf(draft, sizeof draft, "%s.draft", copy);
  FILE *out = fopen(draft, "we");
  require(out != NULL, "power cut: create");
  if (S_ISDIR(info.st_mode)) list_entries(fd, out, is_deep);
  else copy_bytes(fd, out);
  require(!ferror(out) && fclose(out) == 0 && rename(draft, copy) == 0, "power cut: write");
}

static int sync_with(const char *function, int fd) {
  char link[32], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  size_t length = strlen(disk);
  if (readlink(link, path, sizeof path - 1) < 0 || strncmp(path, disk, length) || (path[length] && path[length] != '/'))
    return ((int (*)(int))dlsym(RTLD_NEXT, function))(fd);

  pthread_mutex_lock(&lock);
  flock(count_file, LOCK_EX);
  if (--*syncs_left <= 0) raise(SIGKILL);
  if (!ignored || !strstr(path, ignored)) keep(AT_FDCWD, link, 0);
  flock(count_file, LOCK_UN);
  pthread_mutex_unlock(&lock);
  return 0;
}

int fsync(int fd) { return sync_with("fsync", fd); }
int fdatasync(int fd) { return sync_with("fdatasync", fd); }

__attribute__((constructor)) static void power_on(void) {
  disk = getenv("POWER_CUT_DISK");
  shadow = getenv("POWER_CUT_SHADOW");
  ignored = getenv("POWER_CUT_IGNORE");
  require(disk && shadow, "power cut: POWER_CUT_DISK and POWER_CUT_SHADOW");
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/count", shadow);
  count_file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  require(count_file >= 0 && ftruncate(count_file, sizeof *syncs_left) == 0, "power cut: count");
  syncs_left = mmap(NULL, sizeof *syncs_left, PROT_READ | PROT_WRITE, MAP_SHARED, count_file, 0);
  require(syncs_left != MAP_FAILED, "power cut: map");
  // A child must not count all that its parent has written as synced.
  if (getenv("POWER_CUT_STARTED")) return;
  setenv("POWER_CUT_STARTED", "1", 1);
  *syncs_left = getenv("POWER_CUT_AT") ? atol(getenv("POWER_CUT_AT")) : LONG_MAX;
  keep(AT_FDCWD, disk, 1);
}
