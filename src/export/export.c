#include "export/export.h"

#include "base/need.h"

#include <errno.h>
#include <zlib.h>

enum { DRAIN_BYTES = 256 * 1024, MAX_FRAMES = 200 * 1000 * 1000 };

const struct export_format export_formats[] = {
    {"folded", export_folded, OF_PROFILE},
    {"pprof", export_pprof, OF_PROFILE, .is_binary = true, .is_gzipped = true},
    {"speedscope", export_speedscope, OF_PROFILE},
    {"chrome", export_chrome, OF_TIMELINE},
    {"gcdump", export_gcdump, OF_HEAP, .is_binary = true},
    {"sqlite", export_sqlite, OF_ALL, .is_binary = true},
    {0},
};

enum weight_kind export_default_kind(const struct export_format *format, const struct query *query)
{
    bool has_trace = selection_tracing(&query->selection, query->recording) == TRACING_CALLS;
    if (format->subject == OF_TIMELINE && has_trace)
        return WEIGHT_CALLS;
    for (enum weight_kind kind = 0; kind < WEIGHT_KINDS && format->subject <= OF_TIMELINE; kind++) {
        struct error ignored;
        if ((kind != WEIGHT_CALLS || format->subject == OF_PROFILE) &&
            stack_profile_possible(kind, query->recording, &query->selection, &ignored))
            return kind;
    }
    return WEIGHT_KINDS;
}

static void write_bytes(struct exporting *exporting, const void *bytes, size_t size)
{
    if (size && !exporting->write_error && !os_output_write(exporting->output, bytes, size))
        exporting->write_error = errno ? errno : EIO;
}

static void flush(struct exporting *exporting, bool is_last)
{
    struct buffer *out = &exporting->out;
    z_stream *gzip = exporting->gzip;
    need(!out->failed);
    if (!gzip) {
        write_bytes(exporting, out->bytes, out->size);
    } else {
        uint8_t packed[32 * 1024];
        gzip->next_in = out->bytes;
        gzip->avail_in = (uInt)out->size;
        do {
            gzip->next_out = packed;
            gzip->avail_out = sizeof packed;
            deflate(gzip, is_last ? Z_FINISH : Z_NO_FLUSH);
            write_bytes(exporting, packed, sizeof packed - gzip->avail_out);
        } while (!gzip->avail_out);
    }
    buffer_clear(out);
}

bool export_drain(struct exporting *exporting)
{
    if (exporting->out.size >= DRAIN_BYTES)
        flush(exporting, false);
    return !exporting->write_error;
}

/* Changes a file's output for one without a name, so that nothing is left of an export that is
 * interrupted. Returns the name to publish it as, for the caller to free; or NULL. */
static char *make_nameless(struct os_output *output)
{
    struct os_output nameless;
    if (!output->path || !os_output_open_beside(&nameless, output))
        return NULL;
    char *path = need_copy(output->path);
    os_output_close(output);
    *output = nameless;
    return path;
}

bool export_write(const struct export_format *format, struct os_output *output,
                  struct exporting *exporting, struct error *err)
{
    enum { GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };
    if (format->subject == OF_TIMELINE &&
        !recording_needs_detail(exporting->query->recording, "timeline", err))
        return false;
    z_stream gzip = {0};
    char *path = make_nameless(output);
    exporting->output = output;
    if (format->is_gzipped) {
        need(deflateInit2(&gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                          Z_DEFAULT_STRATEGY) == Z_OK);
        exporting->gzip = &gzip;
    }
    bool written = format->write(exporting, err);
    if (written) {
        flush(exporting, true);
        errno = exporting->write_error;
        written =
            (!errno && (path ? os_output_publish_as(output, path) : os_output_publish(output))) ||
            error_system(err, "Make room, or name another place with -o.",
                         "cannot write the export");
    }
    if (format->is_gzipped)
        deflateEnd(&gzip);
    exporting->gzip = NULL;
    buffer_free(&exporting->out);
    free(path);
    return written;
}

bool export_profile(struct exporting *exporting, struct stack_profile *profile, struct error *err)
{
    struct query *query = exporting->query;
    profile->kind = exporting->kind;
    if (!stack_profile_build(profile, query->recording, &query->selection, &query->caveats, err))
        return false;
    uint32_t *depths = need_zeroed(profile->nodes.count, sizeof *depths);
    uint64_t frames = 0;
    for (size_t i = 1; i < profile->nodes.count; i++) {
        const struct weighted_node *node = &profile->nodes.items[i];
        depths[i] = depths[node->parent] + 1;
        frames += node->self || node->count > 0 ? depths[i] : 0;
    }
    free(depths);
    if (!frames)
        caveats_warn(&query->caveats, "--%s saw nothing in this part of the recording",
                     weight_names[profile->kind]);
    return frames <= MAX_FRAMES || error_set(err, "Narrow it with --thread, --from and --to.",
                                             "its stacks have %" PRIu64
                                             " million frames in all, and the limit is %d million",
                                             frames / 1000000, MAX_FRAMES / 1000000);
}

void export_path(const struct stack_profile *profile, uint32_t node, struct node_path *path)
{
    for (path->count = 0; node; node = profile->nodes.items[node].parent)
        need(ARRAY_PUSH(*path, node));
}

void export_add_caveats(const struct caveats *caveats, const char *separator, struct buffer *out)
{
    if (caveats->partial)
        buffer_printf(out, "%sINCOMPLETE", out->size ? separator : "");
    ARRAY_EACH (warning, caveats->warnings)
        buffer_printf(out, "%swarning: %s", out->size ? separator : "", *warning);
}

const struct process *export_process(const struct query *query)
{
    return selection_next(&query->selection, query->recording, NULL); /* it was checked */
}
