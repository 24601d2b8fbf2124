/* One "sampled" profile, with a sample for each distinct stack. */
#include "base/need.h"
#include "export/export.h"

/* Returns each method's place among the frames, plus 1. The caller frees it. */
static uint32_t *add_frames(struct exporting *exporting, const struct stack_profile *profile)
{
    const struct recording *recording = exporting->query->recording;
    struct buffer *out = &exporting->out;
    uint32_t *frames = need_zeroed(recording->methods.count, sizeof *frames), count = 0;
    buffer_add_text(out, "\"shared\": {\"frames\": [");
    for (size_t node = 1; node < profile->nodes.count && export_drain(exporting); node++) {
        uint32_t place = profile->nodes.items[node].method;
        if (frames[place])
            continue;
        const struct method *method = &recording->methods.items[place];
        buffer_add_text(out, count ? ",\n{\"name\": " : "\n{\"name\": ");
        json_add_string(out, method->name);
        if (*method->module) {
            buffer_add_text(out, ", \"file\": ");
            json_add_string(out, method->module);
        }
        buffer_add_text(out, "}");
        frames[place] = ++count;
    }
    buffer_add_text(out, "]},\n");
    return frames;
}

static void add_samples(struct exporting *exporting, const struct stack_profile *profile,
                        const uint32_t *frames)
{
    struct buffer *out = &exporting->out;
    struct node_path path = {0};
    const char *comma = "";
    buffer_add_text(out, "\"samples\": [");
    for (uint32_t node = 1; node < profile->nodes.count && export_drain(exporting); node++) {
        if (!profile->nodes.items[node].self)
            continue;
        export_path(profile, node, &path);
        buffer_printf(out, "%s\n[", comma);
        for (size_t i = path.count; i--;)
            buffer_printf(out, "%" PRIu32 "%c",
                          frames[profile->nodes.items[path.items[i]].method] - 1, i ? ',' : ']');
        comma = ",";
    }
    comma = "";
    buffer_add_text(out, "],\n\"weights\": [");
    ARRAY_EACH (node, profile->nodes) {
        if (!node->self || !export_drain(exporting))
            continue;
        buffer_printf(out, "%s%" PRIu64, comma, node->self);
        comma = ",";
    }
    buffer_add_text(out, "]");
    ARRAY_FREE(path);
}

/* The name is all that the format has for a remark. */
static void add_name(struct exporting *exporting, const struct stack_profile *profile)
{
    struct buffer name = {0};
    buffer_printf(&name, "%s: %s%s", export_process(exporting->query)->name,
                  weight_names[profile->kind], profile->estimated ? " (sampled)" : "");
    export_add_caveats(&exporting->query->caveats, "; ", &name);
    buffer_add_text(&exporting->out, "\"name\": ");
    json_add_string(&exporting->out, buffer_text(&name));
    buffer_add_text(&exporting->out, ",\n");
    buffer_free(&name);
}

static void add_file(struct exporting *exporting, const struct stack_profile *profile)
{
    struct buffer *out = &exporting->out;
    buffer_add_text(out, "{\"$schema\": \"https://www.speedscope.app/file-format-schema.json\",\n"
                         "\"exporter\": \"clrsight@" CLRSIGHT_VERSION "\",\n");
    add_name(exporting, profile);
    uint32_t *frames = add_frames(exporting, profile);
    buffer_add_text(out, "\"profiles\": [{\"type\": \"sampled\",\n");
    add_name(exporting, profile);
    buffer_printf(out, "\"unit\": \"%s\", \"startValue\": 0, \"endValue\": %" PRIu64 ",\n",
                  text_equal(profile->unit, "ns")      ? "nanoseconds"
                  : text_equal(profile->unit, "bytes") ? "bytes"
                                                       : "none",
                  profile->whole);
    add_samples(exporting, profile, frames);
    buffer_add_text(out, "}]}\n");
    free(frames);
}

bool export_speedscope(struct exporting *exporting, struct error *err)
{
    struct stack_profile profile = {0};
    bool built = export_profile(exporting, &profile, err);
    if (built)
        add_file(exporting, &profile);
    stack_profile_free(&profile);
    return built;
}
