#include "os/file.h"

#include "base/text.h"
#include "os/memory.h"
#include "os/process.h"
#include "os/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { UNCACHE_BYTES = 32 << 20, MAX_LINKS = 40 };

void os_close(int handle)
{
    if (handle >= 0)
        close(handle);
}

uint64_t os_identity(int handle)
{
    struct stat status;
    return fstat(handle, &status) == 0 ? (uint64_t)status.st_dev << 40 ^ status.st_ino : 0;
}

/* After a read or write has failed. Whoever shares a pipe with us may have made it non-blocking. */
static bool may_try_again(int file, short event)
{
    if (errno == EAGAIN && poll(&(struct pollfd){file, event}, 1, -1) > 0)
        return true;
    return errno == EINTR;
}

bool os_write_all(int file, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file, (const char *)bytes + done, size - done);
        if (written < 0 && !may_try_again(file, POLLOUT))
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

size_t os_read_at(int file, uint64_t offset, void *bytes, size_t size)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(file, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            break;
        done += (size_t)MAX(got, 0);
    }
    return done;
}

bool os_read_file(const char *path, size_t max_bytes, struct buffer *out)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    char block[4096];
    ssize_t got = 0;
    while (max_bytes && (got = read(file, block, MIN(max_bytes, sizeof block))) > 0) {
        buffer_add(out, block, (size_t)got);
        max_bytes -= (size_t)got;
    }
    close(file);
    return got >= 0 && !out->failed;
}

bool os_path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool os_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

void os_remove(const char *path)
{
    unlink(path);
}

const char *os_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

/* The path of `name` in the folder that has `path`; or NULL. */
static char *beside(const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    char *joined;
    return asprintf(&joined, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name) < 0
               ? NULL
               : joined;
}

/* Writes through a link, not over it; and holds when the program changes its working folder. */
static char *resolve(const char *path)
{
    char *resolved = realpath(path, NULL);
    /* realpath also follows links that the kernel will not, such as another user's in /tmp. */
    if (resolved && stat(path, &(struct stat){0}) != 0 && errno != ENOENT) {
        free(resolved);
        return NULL;
    }
    if (resolved)
        return resolved;
    char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
    if (!folder || asprintf(&resolved, "%s/%s", folder, path) < 0)
        resolved = strdup(path);
    free(folder);
    return resolved;
}

static int open_hidden(struct os_output *output, const char *path)
{
    output->pending_path = beside(path, ".clrsight-XXXXXX");
    return output->pending_path ? mkostemp(output->pending_path, O_CLOEXEC) : -1;
}

static int open_pending(struct os_output *output, const char *path)
{
    output->path = resolve(path);
    if (!output->path || (os_path_exists(output->path) && access(output->path, W_OK) != 0))
        return -1;
    return open_hidden(output, output->path);
}

/* The descriptor that a path such as /dev/stdout or /dev/fd/3 stands for, open or not; or -1. */
static int descriptor_named(const char *path)
{
    uint64_t number = 0;
    bool found = false;
    char *at = strdup(path);
    for (int links = 0; at && links < MAX_LINKS; links++) {
        char *folder = beside(at, "."), *slash = strrchr(at, '/'), target[PATH_MAX] = "";
        found = folder && os_same_file(folder, "/proc/self/fd") &&
                text_to_number(slash ? slash + 1 : at, &number);
        free(folder);
        if (found || readlink(at, target, sizeof target - 1) <= 0)
            break;
        char *next = *target == '/' ? strdup(target) : beside(at, target);
        free(at);
        at = next;
    }
    free(at);
    return found && number <= INT_MAX ? (int)number : -1;
}

/* One that closes on exec was not given to us: it is a file of our own that has that number. */
static int share_inherited(int descriptor)
{
    if (fcntl(descriptor, F_GETFD) == 0)
        return fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
    errno = EBADF;
    return -1;
}

static void take_hold(struct os_output *output)
{
    struct stat status;
    output->identity = os_identity(output->file);
    output->regular = fstat(output->file, &status) == 0 && S_ISREG(status.st_mode);
    if (output->regular)
        flock(output->file, LOCK_EX | LOCK_NB); /* tells readers that there is more to come */
}

static bool is_ours(const struct os_output *output)
{
    bool ours = os_identity(output->file) == output->identity;
    errno = EBADF;
    return ours;
}

bool os_output_open(struct os_output *output, const char *path, struct error *err)
{
    *output = (struct os_output){.file = -1};
    struct stat status;
    int descriptor = descriptor_named(path);
    if (text_equal(path, "-"))
        output->file = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    else if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        output->file = open(path, O_WRONLY | O_CLOEXEC);
    else if (descriptor >= 0) /* a rename would replace a log that is appended to, or the link */
        output->file = share_inherited(descriptor);
    else
        output->file = open_pending(output, path);
    if (output->file < 0) {
        error_system(err, "Name a file in a folder that exists and that you can write, with -o.",
                     "cannot create %s", path);
        os_output_close(output);
        return false;
    }
    take_hold(output);
    return true;
}

bool os_output_open_beside(struct os_output *output, const struct os_output *other)
{
    *output = (struct os_output){.file = -1};
    char *folder = beside(other->path, ".");
    if (folder && os_path_exists("/proc/self/fd")) /* the only way to give it a name later */
        output->file = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    free(folder);
    if (output->file < 0)
        output->file = open_hidden(output, other->path);
    if (output->file >= 0)
        take_hold(output);
    return output->file >= 0;
}

bool os_output_write(const struct os_output *output, const void *bytes, size_t size)
{
    return is_ours(output) && os_write_all(output->file, bytes, size);
}

size_t os_output_read(const struct os_output *output, uint64_t offset, void *bytes, size_t size)
{
    return is_ours(output) ? os_read_at(output->file, offset, bytes, size) : 0;
}

bool os_output_publish(struct os_output *output)
{
    if (output->pending_path && rename(output->pending_path, output->path) != 0)
        return false;
    free(output->pending_path);
    output->pending_path = NULL;
    return true;
}

bool os_output_sync(const struct os_output *output)
{
    return fdatasync(output->file) == 0;
}

/* A link cannot replace a file, so one without a name first gets a hidden one. */
static bool link_hidden(struct os_output *output)
{
    char handle[40], name[40];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", output->file);
    snprintf(name, sizeof name, ".clrsight-%016" PRIx64, os_random());
    output->pending_path = beside(output->path, name);
    return output->pending_path &&
           linkat(AT_FDCWD, handle, AT_FDCWD, output->pending_path, AT_SYMLINK_FOLLOW) == 0;
}

bool os_output_publish_as(struct os_output *output, const char *path)
{
    output->path = strdup(path);
    return output->path && is_ours(output) && (output->pending_path || link_hidden(output)) &&
           os_output_publish(output);
}

void os_output_close(struct os_output *output)
{
    if (output->pending_path && output->file >= 0)
        unlink(output->pending_path);
    if (output->file >= 0 && os_identity(output->file) == output->identity) {
        flock(output->file, LOCK_UN);
        os_close(output->file);
    }
    free(output->path);
    free(output->pending_path);
    *output = (struct os_output){.file = -1};
}

static void *close_and_free(void *output)
{
    os_output_close(output);
    free(output);
    return NULL;
}

void os_output_discard(struct os_output *output, uint64_t size)
{
    struct os_output *handed = size >= UNCACHE_BYTES ? malloc(sizeof *handed) : NULL;
    if (!handed) {
        os_output_close(output);
        return;
    }
    *handed = *output;
    *output = (struct os_output){.file = -1};
    if (!os_thread_start("clrsight", close_and_free, handed))
        close_and_free(handed);
}

uint64_t os_output_room(const struct os_output *output, uint64_t size, uint64_t reserve)
{
    if (!output->regular)
        return UINT64_MAX;
    uint64_t limit = os_shared_limit();
    uint64_t room = limit - MIN(limit, size);
    struct statvfs disk;
    if (fstatvfs(output->file, &disk) != 0 || !disk.f_blocks)
        return room;
    uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
    return MIN(room, available - MIN(available, reserve));
}

void os_output_uncache(const struct os_output *output, uint64_t size, uint64_t *done)
{
    if (!output->regular || size < *done + UNCACHE_BYTES)
        return;
    /* Each range is named more than once: first to start its writing, then to drop it. */
    uint64_t from = *done - MIN(*done, 2 * (uint64_t)UNCACHE_BYTES);
    posix_fadvise(output->file, (off_t)from, (off_t)(size - from), POSIX_FADV_DONTNEED);
    *done = size;
}

/* glibc's tmpfile does not heed TMPDIR. */
static int open_temporary(void)
{
    char *path;
    if (asprintf(&path, "%s/.clrsight-XXXXXX", os_temporary_folder()) < 0)
        return -1;
    int file = mkostemp(path, O_CLOEXEC);
    if (file >= 0)
        unlink(path);
    free(path);
    return file;
}

static int spool(int from, const char *magic)
{
    int file = open_temporary();
    char block[65536];
    size_t total = 0, magic_bytes = strlen(magic);
    for (ssize_t got; file >= 0 && (got = read(from, block, sizeof block)) != 0;) {
        if (got < 0 && may_try_again(from, POLLIN))
            continue;
        if (got < 0 || !os_write_all(file, block, (size_t)got)) {
            close(file);
            return -1;
        }
        if (total < magic_bytes &&
            memcmp(block, magic + total, MIN((size_t)got, magic_bytes - total)) != 0)
            break;
        total += (size_t)got;
    }
    return file;
}

bool os_input_open(struct os_input *input, const char *path, const char *magic, struct error *err)
{
    /* O_NONBLOCK, since opening a pipe that has no writer would wait for ever. */
    int file = text_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                     : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return error_system(err, errno == EACCES ? "A recording is private to its owner." : NULL,
                            "cannot open %s", path);
    if (S_ISDIR(status.st_mode) || isatty(file)) {
        close(file);
        return error_set(err, "Name a .clrs file.", "%s is a %s, not a recording", path,
                         S_ISDIR(status.st_mode) ? "folder" : "terminal");
    }
    if (!S_ISREG(status.st_mode)) {
        int copy = spool(file, magic);
        close(file);
        if (copy < 0)
            return error_system(
                err, "Set TMPDIR to a folder with room; or save it as a file, and name that.",
                "cannot copy %s to a temporary file in %s", path, os_temporary_folder());
        file = copy;
    }
    /* The lock first: a writer that ends in between has then written all that we will read. */
    input->being_written = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    /* A flight recorder lets go of its file once it has put another in its place. */
    struct stat named;
    if (S_ISREG(status.st_mode) && !text_equal(path, "-") && stat(path, &named) == 0)
        input->being_written |= named.st_ino != status.st_ino;
    off_t end = lseek(file, 0, SEEK_END);
    input->size = (uint64_t)MAX(end, 0);
    input->file = file;
    return true;
}
