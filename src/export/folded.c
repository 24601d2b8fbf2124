/* A line for each stack: its frames from the outermost, joined by `;`, a space, and its weight. */
#include "base/need.h"
#include "base/unicode.h"
#include "export/export.h"
#include "output/console.h"

/* The format has no quoting, so what would end a frame or a line is written as an escape. Some
 * readers skip a line that starts with `#`, and trim spaces. */
static char *escape(const char *name)
{
    struct buffer out = {0};
    buffer_add_text(&out, *name ? "" : "(unnamed)");
    while (*name) {
        uint32_t character = utf8_next(&name);
        if (character == ';' || (character == '#' && !out.size) ||
            (character == ' ' && (!out.size || !*name)))
            buffer_printf(&out, "\\u%04" PRIx32, character);
        else
            console_add_character(&out, character);
    }
    char *text = need_copy(buffer_text(&out));
    buffer_free(&out);
    return text;
}

static void add_lines(struct exporting *exporting, const struct stack_profile *profile)
{
    const struct recording *recording = exporting->query->recording;
    char **names = need_zeroed(recording->methods.count, sizeof *names);
    struct node_path path = {0};
    for (uint32_t node = 1; node < profile->nodes.count && export_drain(exporting); node++) {
        if (!profile->nodes.items[node].self)
            continue;
        export_path(profile, node, &path);
        for (size_t i = path.count; i--;) {
            uint32_t method = profile->nodes.items[path.items[i]].method;
            if (!names[method])
                names[method] = escape(recording->methods.items[method].name);
            buffer_add_text(&exporting->out, names[method]);
            buffer_add_byte(&exporting->out, i ? ';' : ' ');
        }
        buffer_printf(&exporting->out, "%" PRIu64 "\n", profile->nodes.items[node].self);
    }
    for (size_t i = 0; i < recording->methods.count; i++)
        free(names[i]);
    free(names);
    ARRAY_FREE(path);
}

bool export_folded(struct exporting *exporting, struct error *err)
{
    struct stack_profile profile = {0};
    bool built = export_profile(exporting, &profile, err);
    if (built)
        add_lines(exporting, &profile);
    stack_profile_free(&profile);
    return built;
}
