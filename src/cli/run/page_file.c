#include "cli/run/page_file.h"

#include <errno.h>

#include "cli/run/log.h"
#include "cli/run/output_file.h"

int page_file_save(struct context *context, const char *path, page_maker *make, void *job)
{
    struct output_file file;
    struct writer out;
    int status = output_file_create(&file, path, context->error);

    if (status)
        return status;
    writer_init(&out, file.fd);
    status = make(job, &out);
    if (!status && writer_flush(&out) && out.error != -EPIPE)
        status = error_set(context->error, out.error, "cannot write '%s': %s", path,
                           strerror(-out.error));
    if (!status)
        status = output_file_close(&file, context->error);
    if (status) {
        output_file_abandon(&file);
        return status;
    }
    if (file.earlier[0])
        log_line(context->log, LOG_PLAIN, "The earlier file is now %s.", file.earlier);
    if (file.created)
        log_line(context->log, LOG_PLAIN, "Wrote %s, which any browser opens.", path);
    return 0;
}
