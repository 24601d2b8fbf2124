/* A recording in the formats of other tools. docs/export.md says what each holds. */
#ifndef EXPORT_EXPORT_H
#define EXPORT_EXPORT_H

#include "model/stack_profile.h"
#include "views/view.h"

/* Starts zeroed, but for the first two fields. */
struct exporting {
    struct query *query;
    enum weight_kind kind; /* WEIGHT_KINDS for none */

    const struct os_output *output;
    struct buffer out;       /* is yet to be written */
    struct z_stream_s *gzip; /* or NULL */
    int write_error;         /* the first errno */
};

struct export_format {
    const char *name;
    bool (*write)(struct exporting *exporting, struct error *err);
    enum { OF_PROFILE, OF_TIMELINE, OF_HEAP, OF_ALL } subject;
    bool is_binary, is_gzipped;
};

/* Ends with one that has no name. */
extern const struct export_format export_formats[];

/* The probe that the format shows unless told; WEIGHT_KINDS if there is none. */
enum weight_kind export_default_kind(const struct export_format *format, const struct query *query);

/* Takes an output that has just been opened, and publishes it only if all was written. */
bool export_write(const struct export_format *format, struct os_output *output,
                  struct exporting *exporting, struct error *err);

/* The rest is for the formats. */
bool export_folded(struct exporting *exporting, struct error *err);
bool export_speedscope(struct exporting *exporting, struct error *err);
bool export_pprof(struct exporting *exporting, struct error *err);
bool export_chrome(struct exporting *exporting, struct error *err);
bool export_gcdump(struct exporting *exporting, struct error *err);
bool export_sqlite(struct exporting *exporting, struct error *err);

/* Writes `out` once it has grown large. False once writing has failed. */
bool export_drain(struct exporting *exporting);

/* Start from a zeroed profile, with a listener or without. Refuses one whose stacks are too many to
 * spell out. Free it even on failure. */
bool export_profile(struct exporting *exporting, struct stack_profile *profile, struct error *err);

struct node_path {
    uint32_t *items; /* nodes, the innermost first */
    size_t count, capacity;
};

void export_path(const struct stack_profile *profile, uint32_t node, struct node_path *path);

/* Appends what a reader must know, if anything: that it is incomplete, and each warning. */
void export_add_caveats(const struct caveats *caveats, const char *separator, struct buffer *out);

/* Of the first selected process. */
const struct process *export_process(const struct query *query);

#endif
