#include "page/offline.h"

#include "base/need.h"
#include "model/heap/heap.h"
#include "output/console.h"
#include "output/encodings.h"
#include "output/file.h"
#include "page/kept.h"

enum {
    FILE_BYTES = 9900 * 1000,
    ABOUT_BYTES = 400 * 1000, /* set aside for the answer that comes last */
    LEAST_JSON_BYTES = 1000,
};

static void add_question(struct buffer *out, const char *const *words)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.";
    for (; *words; words++) {
        for (const char *at = *words; *at; at++)
            buffer_printf(out, strchr(plain, *at) ? "%c" : "%%%02X", (uint8_t)*at);
        buffer_add_text(out, words[1] ? "%0A" : "");
    }
}

bool keep_json(struct keeper *keeper, const char *const *words, const struct buffer *json,
               size_t room)
{
    struct buffer *html = &keeper->html, packed = {0};
    size_t before = html->size;
    encode_gzip(json->bytes, json->size, &packed);
    buffer_add_text(html, "<script type=\"application/octet-stream\" data-question=\"");
    add_question(html, words);
    buffer_add_text(html, "\">");
    encode_base64(&packed, html);
    buffer_add_text(html, "</script>\n");
    buffer_free(&packed);
    need(!html->failed);
    bool fits = html->size - before <= room && html->size <= keeper->room;
    html->size = fits ? html->size : before;
    return fits;
}

void keeper_leave_out(struct keeper *keeper, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    need(words_add(&keeper->left_out, buffer_text(&text)));
    buffer_free(&text);
}

bool keep_question(struct keeper *keeper, struct allowance allowance, const char *const *words)
{
    struct buffer name = {0};
    size_t count = 0, room = (keeper->room - keeper->html.size) / 100 * allowance.percent;
    for (; words[count]; count++)
        buffer_printf(&name, "%s%s", count ? " " : "", words[count]);
    struct page_answer answer = {0};
    bool kept = false;
    for (size_t bytes = allowance.json_bytes; !kept && bytes >= LEAST_JSON_BYTES;) {
        answer = page_ask(&keeper->source, words, count, bytes);
        kept = keep_json(keeper, words, &answer.json, room);
        bytes = MIN(bytes, answer.json.size) / 3;
        buffer_free(&answer.json);
    }
    /* One object's or one type's answer is not worth a line of its own. */
    if (count <= 4 && !kept)
        keeper_leave_out(keeper, "There was no room for `%s`.", buffer_text(&name));
    else if (count <= 4 && answer.cut)
        keeper_leave_out(keeper,
                         text_equal(words[0], "flame") ? "In `%s`, the smallest frames are merged."
                                                       : "Of `%s`, only the first rows are kept.",
                         buffer_text(&name));
    buffer_free(&name);
    return kept && !answer.failed;
}

static bool write_file(struct os_output *output, const char *page, const struct buffer *answers)
{
    const char *marker = strstr(page, PAGE_MARKER), *rest = marker + strlen(PAGE_MARKER);
    return os_output_write(output, page, (size_t)(marker - page)) &&
           os_output_write(output, answers->bytes, answers->size) &&
           os_output_write(output, rest, strlen(rest)) && os_output_publish(output);
}

bool page_write(struct page_source source, const char *out_path, struct error *err)
{
    struct buffer page = {0};
    struct os_output output;
    if (!page_html(&page, err) || !answer_file_open(&output, out_path, "--html", err)) {
        buffer_free(&page);
        return false;
    }
    struct keeper keeper = {source,
                            .room = FILE_BYTES - ABOUT_BYTES - MIN(page.size, FILE_BYTES / 2)};
    keeper.source.left_out = &keeper.left_out;
    bool keeps = heap_keep_begin(source.recording);
    keep_all(&keeper);
    keeper.room += ABOUT_BYTES;
    KEEP(&keeper, ((struct allowance){FILE_BYTES, 100}), "about");
    heap_keep_end(source.recording, keeps);
    bool written = write_file(&output, buffer_text(&page), &keeper.html) ||
                   error_system(err, NULL, "cannot write %s", out_path);
    if (written && keeper.left_out.count)
        console_say("the page lists what it leaves out to stay small; `clrsight view` has it all");
    os_output_close(&output);
    buffer_free(&page);
    buffer_free(&keeper.html);
    words_free(&keeper.left_out);
    return written;
}
