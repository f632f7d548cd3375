#include "atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; /* as the kernel */

/* The path of `name` as seen from the folder that holds `path`. `result` may be `path`. */
static int beside(const char *path, const char *name, char result[PATH_MAX])
{
    const char *slash = strrchr(path, '/');
    const size_t folder_bytes = slash && name[0] != '/' ? (size_t)(slash - path) + 1 : 0;
    if (folder_bytes + strlen(name) >= PATH_MAX)
        return ENAMETOOLONG;
    memmove(result, path, folder_bytes);
    strcpy(result + folder_bytes, name);
    return 0;
}

/* realpath() for all but the last part, which need not exist. */
static int resolve_folder(const char *path, char result[PATH_MAX])
{
    char folder[PATH_MAX], real[PATH_MAX];
    if (beside(path, ".", folder))
        return ENAMETOOLONG;
    if (!realpath(folder, real))
        return errno;
    const char *name = basename(path);
    if (!*name)
        return ENOENT;
    const int length = snprintf(result, PATH_MAX, "%s/%s", real[1] ? real : "", name);
    return length < PATH_MAX ? 0 : ENAMETOOLONG;
}

/* Links are followed one by one, because the last may dangle, or be a descriptor's link in /proc,
 * as /dev/stdout's is. The file behind a descriptor belongs to whoever opened it. */
static int locate(mbopt_atomic_file *file, const char *path)
{
    file->stream = NULL;
    file->temporary[0] = '\0';
    struct stat status;
    const bool exists = stat(path, &status) == 0;
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        return errno;
    if (exists && S_ISDIR(status.st_mode))
        return EISDIR;

    char next[PATH_MAX], link[PATH_MAX];
    for (int links = 0; links < MAX_LINKS; links++, path = next) {
        const int error = resolve_folder(path, file->target);
        if (error)
            return error;
        file->direct = exists && (!S_ISREG(status.st_mode) ||
                                  strncmp(file->target, "/proc/", strlen("/proc/")) == 0);
        const ssize_t length = readlink(file->target, link, sizeof link - 1);
        if (file->direct || length < 0)
            return 0;
        link[length] = '\0';
        if (beside(file->target, link, next))
            return ENAMETOOLONG;
    }
    return ELOOP;
}

static int abandon(mbopt_atomic_file *file)
{
    const int error = errno;
    mbopt_atomic_discard(file);
    return error;
}

/* Not mkstemp(), whose mode ignores the umask. */
static int open_temporary(mbopt_atomic_file *file)
{
    uint64_t tag;
    char name[32], path[PATH_MAX];
    if (getrandom(&tag, sizeof tag, 0) < 0)
        return errno;
    snprintf(name, sizeof name, ".mbopt-%016" PRIx64, tag);
    if (beside(file->target, name, path))
        return ENAMETOOLONG;
    file->stream = fopen(path, "wxe");
    if (!file->stream)
        return errno;
    strcpy(file->temporary, path);

    struct stat old;
    if (stat(file->target, &old) != 0)
        return 0;
    /* Only root may give a file away, and some file systems have no permissions to keep. */
    (void)!fchown(fileno(file->stream), old.st_uid, old.st_gid);
    fchmod(fileno(file->stream), old.st_mode & ACCESSPERMS);
    return 0;
}

int mbopt_atomic_probe(mbopt_atomic_file *file, const char *path)
{
    int error = locate(file, path);
    if (!error && !file->direct) /* opening and closing a pipe would end its reader's input */
        error = open_temporary(file);
    mbopt_atomic_discard(file);
    return error;
}

int mbopt_atomic_open(mbopt_atomic_file *file, const char *path)
{
    const int error = locate(file, path);
    if (error)
        return error;
    if (!file->direct)
        return open_temporary(file);
    file->stream = fopen(file->target, "ae");
    return file->stream ? 0 : errno;
}

static bool sync_stream(const mbopt_atomic_file *file)
{
    errno = EIO; /* for an earlier write whose failure went unnoticed */
    return fflush(file->stream) == 0 && !ferror(file->stream) &&
           (file->direct || fsync(fileno(file->stream)) == 0);
}

static int put_in_place(mbopt_atomic_file *file)
{
    if (file->temporary[0] && rename(file->temporary, file->target) != 0)
        return abandon(file);
    file->temporary[0] = '\0';
    return 0;
}

int mbopt_atomic_publish(mbopt_atomic_file *file)
{
    return sync_stream(file) ? put_in_place(file) : abandon(file);
}

int mbopt_atomic_commit(mbopt_atomic_file *file)
{
    FILE *stream = file->stream;
    if (!sync_stream(file))
        return abandon(file);
    file->stream = NULL;
    return fclose(stream) == 0 ? put_in_place(file) : abandon(file);
}

void mbopt_atomic_discard(mbopt_atomic_file *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary[0])
        unlink(file->temporary);
    file->stream = NULL;
    file->temporary[0] = '\0';
}
