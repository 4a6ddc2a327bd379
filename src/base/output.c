#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static tw_status cannot_write(const tw_output *output, tw_error *err)
{
    return TW_FAIL_IO(err, errno, "cannot write %s",
                      tw_is(output->path, "-") ? "to standard output" : output->path);
}

/* mkstemp would ignore the umask, which cannot be read without a race. */
static tw_status create_temporary(tw_output *output, mode_t mode, tw_error *err)
{
    static atomic_uint serial;
    tw_buffer *name = &output->temporary_path;

    do {
        name->size = 0;
        tw_buffer_print(name, "%s.%ld-%u.tmp", output->final_path, (long)getpid(), serial++);
        TW_CHECK(tw_buffer_check(name, err));
        output->descriptor = open(name->bytes, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    } while (output->descriptor < 0 && errno == EEXIST);

    output->owns_descriptor = output->descriptor >= 0;
    return output->owns_descriptor ? TW_OK : cannot_write(output, err);
}

tw_status tw_output_open(tw_output *output, const char *path, tw_error *err)
{
    *output = (tw_output){.path = path, .descriptor = STDOUT_FILENO};
    if (tw_is(path, "-"))
        return TW_OK;

    struct stat old;
    const bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC);
        output->owns_descriptor = output->descriptor >= 0;
        return output->owns_descriptor ? TW_OK : cannot_write(output, err);
    }

    output->final_path = exists ? realpath(path, NULL) : strdup(path);
    if (!output->final_path)
        return cannot_write(output, err);
    TW_CHECK(create_temporary(output, exists ? S_IRUSR | S_IWUSR : DEFFILEMODE, err));
    if (exists && fchmod(output->descriptor, old.st_mode & ACCESSPERMS) != 0)
        return cannot_write(output, err);
    return TW_OK;
}

tw_status tw_output_write(tw_output *output, const void *bytes, size_t size, tw_error *err)
{
    for (size_t written = 0; written < size;) {
        const ssize_t count =
            write(output->descriptor, (const char *)bytes + written, size - written);
        if (count < 0 && errno != EINTR)
            return cannot_write(output, err);
        if (count > 0)
            written += (size_t)count;
    }
    return TW_OK;
}

tw_status tw_output_commit(tw_output *output, tw_error *err)
{
    if (!output->final_path)
        return TW_OK;
    if (fsync(output->descriptor) != 0 ||
        rename(output->temporary_path.bytes, output->final_path) != 0)
        return cannot_write(output, err);
    tw_buffer_free(&output->temporary_path);
    return TW_OK;
}

void tw_output_close(tw_output *output)
{
    if (output->owns_descriptor) {
        close(output->descriptor);
        if (output->temporary_path.bytes)
            unlink(output->temporary_path.bytes);
    }
    tw_buffer_free(&output->temporary_path);
    free(output->final_path);
    *output = (tw_output){0};
}

tw_status tw_write_file(const char *path, const void *bytes, size_t size, tw_error *err)
{
    tw_status status = TW_OK;
    tw_output output = {0};

    TW_TRY(tw_output_open(&output, path, err));
    TW_TRY(tw_output_write(&output, bytes, size, err));
    TW_TRY(tw_output_commit(&output, err));
done:
    tw_output_close(&output);
    return status;
}
