/* Commands that a finding suggests, in words that a shell can take. */
#include "base/unicode.h"
#include "os/terminal.h"
#include "output/console.h"
#include "report/report.h"

/* A character that a terminal must not get is written as $'\ooo', which gives the shell its bytes.
 */
void report_add_word(struct buffer *out, const char *word)
{
    bool printable = true;
    for (const char *at = word; *at;) {
        uint32_t character = utf8_next(&at);
        printable &= !console_is_unsafe(character) && character != 0xfffd;
    }
    buffer_add_byte(out, ' ');
    if (printable) {
        os_add_shell_word(out, word);
        return;
    }
    buffer_add_text(out, "$'");
    for (const uint8_t *at = (const uint8_t *)word; *at; at++)
        buffer_printf(out, *at < ' ' || *at > '~' || strchr("'\\!", *at) ? "\\%03o" : "%c", *at);
    buffer_add_byte(out, '\'');
}

void report_add_command(struct buffer *out, const char *view, const char *path, const char *flags)
{
    struct buffer file = {0};
    if (!path || text_equal(path, "-"))
        path = "FILE";
    /* Neither a flag, nor what zsh expands to a program. */
    buffer_printf(&file, "%s%s", *path == '-' || *path == '=' ? "./" : "", path);
    buffer_printf(out, "clrsight %s", view);
    report_add_word(out, buffer_text(&file));
    buffer_printf(out, "%s%s", *flags ? " " : "", flags);
    buffer_free(&file);
}
