#include "daemon/history/codec.h"

#include <math.h>
#include <string.h>

#define PLAIN_BYTES_MAX (UINT64_C(16) << 20)
#define LEVEL 3
#define SHIFT_MAX 3
/* These hold one value each, and are never merged. */
#define EXACT_BUCKETS 16
/* After the leading 1. */
#define BITS_EXACT 52
#define BITS_TOTAL 8
#define BITS_ROUGH 4
#define BITS_NONE 0 /* the figure is left out */

void codec_done(Codec *codec) {
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    buffer_done(&codec->plain);
    codec_drop_prefixes(codec);
    *codec = (Codec){0};
}

void codec_drop_prefixes(Codec *codec) {
    for (Section section = 0; section < SECTIONS; section++)
        buffer_done(&codec->prefixes[section]);
}

static void choose_bits(Section section, Rounding rounding, uint8_t bits[static WIDTH_MAX]) {
    const bool is_rough = rounding >= ROUND_DETAILS && section == SECTION_HISTOGRAMS;

    memset(bits, is_rough ? BITS_ROUGH : BITS_EXACT, WIDTH_MAX);
    if (rounding >= ROUND_TOTALS && section == SECTION_STACKS)
        bits[0] = BITS_TOTAL;
    if (rounding == ROUND_NOTHING || !section_has_rows(section))
        return;
    bits[ROW_PEAK_NS] = bits[ROW_LONG_NS] = BITS_TOTAL;
    for (size_t slot = 0; slot < REPORT_EVENTS_MAX; slot++) {
        bits[FIGURE_OF(slot, EVENT_BIAS)] = bits[FIGURE_OF(slot, EVENT_ERROR)] = BITS_ROUGH;
        if (rounding >= ROUND_TOTALS)
            bits[FIGURE_OF(slot, EVENT_BIAS)] = BITS_NONE;
        if (rounding >= ROUND_TOTALS && slot != TIME_CPU)
            bits[FIGURE_OF(slot, EVENT_TOTAL)] = BITS_TOTAL;
    }
}

static uint64_t to_float(double size, unsigned bits) {
    const int exponent = MAX(ilogb(size) - (int)bits, 0);
    return ((uint64_t)exponent << bits) + (uint64_t)rint(ldexp(size, -exponent));
}

static double from_float(uint64_t code, unsigned bits) {
    const uint64_t exponent = MAX(code >> bits, 1) - 1;
    return (double)(code - (exponent << bits)) * (double)(UINT64_C(1) << (exponent & 63));
}

static void put(Buffer *buffer, uint64_t number) {
    char *out = buffer_reserve(buffer, 10);
    size_t size = 0;

    if (!out)
        return;
    for (; number >= 0x80; number >>= 7)
        out[size++] = (char)(number | 0x80);
    out[size++] = (char)number;
    buffer_advance(buffer, size);
}

static void put_figures(const double *figures, size_t width, const uint8_t *bits, unsigned shift,
                        Buffer *places, Buffer *sizes) {
    size_t last = 0;

    for (size_t i = 0, place = 1; i < width; place++) {
        const size_t end = i + (i < EXACT_BUCKETS ? 1 : (size_t)1 << shift);
        double figure = 0;
        while (i < end)
            figure += figures[i++];
        if (bits[i - 1] == BITS_NONE || !(fabs(figure) > 0.5 && fabs(figure) < 0x1p100))
            continue;
        put(places, (place - last) * 2 + (figure < 0));
        put(sizes, to_float(fabs(figure), bits[i - 1]));
        last = place;
    }
    put(places, 0);
}

/* Each part is a block of its own, so that texts and numbers do not share their codes. */
static int compress(Codec *codec, const Buffer *prefix, const Buffer *parts, size_t count, Buffer *blob) {
    size_t size = 0;
    bool failed = !codec->compressor && !(codec->compressor = ZSTD_createCCtx());

    for (size_t i = 0; i < count; i++) {
        size += parts[i].length;
        failed |= parts[i].failed;
    }
    buffer_clear(blob);
    const size_t room = ZSTD_compressBound(size) + 64;
    ZSTD_outBuffer out = {buffer_reserve(blob, room), room, 0};
    if (failed || !out.dst || size > PLAIN_BYTES_MAX)
        return -ENOMEM;

    ZSTD_CCtx_reset(codec->compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(codec->compressor, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(codec->compressor, size);
    ZSTD_CCtx_refPrefix(codec->compressor, prefix->data, prefix->length);
    for (size_t i = 0; i < count; i++) {
        ZSTD_inBuffer in = {buffer_text(&parts[i]), parts[i].length, 0};
        const ZSTD_EndDirective then = i + 1 == count ? ZSTD_e_end : i == 0 ? ZSTD_e_continue : ZSTD_e_flush;
        const size_t left = ZSTD_compressStream2(codec->compressor, &out, &in, then);
        if (ZSTD_isError(left) || (i > 0 && left > 0))
            return -ENOMEM;
    }
    buffer_advance(blob, out.pos);
    return 0;
}

int codec_encode(Codec *codec, Section section, size_t n_events, const Entry *const *entries, size_t count,
                 Precision precision, Buffer *blob) {
    enum {
        HEAD,
        KEYS,
        PLACES,
        SIZES,
        PARTS
    };
    const unsigned shift = section == SECTION_HISTOGRAMS ? precision.shift : 0;
    const size_t width = precision.rounding == ROUND_AWAY ? 0 : section_width(section, n_events);
    Buffer parts[PARTS] = {0};
    uint8_t bits[WIDTH_MAX];

    choose_bits(section, precision.rounding, bits);
    for (size_t i = 0; i < count; i++) {
        put(&parts[KEYS], entries[i]->hh.keylen);
        buffer_add_bytes(&parts[KEYS], entries[i]->hh.key, entries[i]->hh.keylen);
        put_figures(entries[i]->figures, width, bits, shift, &parts[PLACES], &parts[SIZES]);
    }
    put(&parts[HEAD], precision.rounding);
    put(&parts[HEAD], shift);
    put(&parts[HEAD], parts[KEYS].length);
    put(&parts[HEAD], parts[PLACES].length);

    const int r = compress(codec, &codec->prefixes[section], parts, PARTS, blob);
    for (size_t i = 0; i < PARTS; i++)
        buffer_done(&parts[i]);
    return r;
}

typedef struct Input {
    const uint8_t *next;
    const uint8_t *end;
    bool is_bad;
} Input;

static uint64_t take(Input *input) {
    uint64_t number = 0;

    for (unsigned shift = 0; input->next < input->end && shift < 64; shift += 7) {
        number |= (uint64_t)(*input->next & 0x7f) << shift;
        if (*input->next++ < 0x80)
            return number;
    }
    input->is_bad = true;
    return 0;
}

static Input take_part(Input *input, uint64_t size) {
    const uint8_t *start = input->next;

    input->is_bad |= size > (uint64_t)(input->end - start);
    input->next += input->is_bad ? 0 : size;
    return (Input){start, input->next, input->is_bad};
}

typedef struct Reading {
    Input places;
    Input sizes;
    size_t width;
    unsigned shift;
    uint8_t bits[WIDTH_MAX];
    double figures[WIDTH_MAX]; /* 0 outside [first, end) */
    size_t first;
    size_t end;
} Reading;

/* Merged buckets are shared out in whole calls. */
static void take_figures(Reading *reading) {
    size_t place = 0;

    memset(reading->figures + reading->first, 0, (reading->end - reading->first) * sizeof(double));
    reading->first = reading->end = 0;
    for (uint64_t code; (code = take(&reading->places)) != 0;) {
        place += MIN(code / 2, WIDTH_MAX + 1);
        const bool is_exact = place <= EXACT_BUCKETS;
        const size_t count = is_exact ? 1 : (size_t)1 << reading->shift;
        const size_t at = is_exact ? place - 1 : EXACT_BUCKETS + (place - 1 - EXACT_BUCKETS) * count;
        if (code < 2 || at + count > reading->width) {
            reading->places.is_bad = true;
            return;
        }
        const double figure = from_float(take(&reading->sizes), reading->bits[at]) * (code % 2 ? -1 : 1);
        double given = 0;
        for (size_t i = 1; i <= count; i++) {
            const double so_far = i == count ? figure : floor(figure * (double)i / (double)count + 0.5);
            reading->figures[at + i - 1] = so_far - given;
            given = so_far;
        }
        reading->first = reading->end == 0 ? at : reading->first;
        reading->end = at + count;
    }
}

static int decompress(Codec *codec, const Buffer *prefix, const char *blob, size_t size, Buffer *plain) {
    const unsigned long long expected = ZSTD_getFrameContentSize(blob, size);
    if (expected > PLAIN_BYTES_MAX)
        return -EBADMSG;

    buffer_clear(plain);
    char *out = buffer_reserve(plain, expected);
    if (!out || (!codec->decompressor && !(codec->decompressor = ZSTD_createDCtx())))
        return -ENOMEM;
    if (ZSTD_decompress_usingDict(codec->decompressor, out, expected, blob, size, prefix->data,
                                  prefix->length) != expected)
        return -EBADMSG;
    buffer_advance(plain, expected);
    return 0;
}

/* Moves on to the next of a step's sections. Its size is 0 if there is none. */
static size_t next_blob(const Buffer *sections, size_t *at, size_t size) {
    *at += size;
    size = ZSTD_findFrameCompressedSize(sections->data + *at, sections->length - *at);
    return ZSTD_isError(size) ? 0 : size;
}

int codec_set_base(Codec *codec, const Buffer *sections) {
    size_t at = 0;
    size_t size = 0;
    int r = 0;

    for (Section section = 0; r == 0 && section < SECTIONS; section++) {
        size = next_blob(sections, &at, size);
        r = decompress(codec, &(Buffer){0}, sections->data + at, size, &codec->prefixes[section]);
    }
    return r;
}

int codec_decode(Codec *codec, Section section, size_t n_events, const char *blob, size_t size,
                 const Fit *fit, Step *step) {
    Reading reading = {.width = section_width(section, n_events)};

    const int r = decompress(codec, &codec->prefixes[section], blob, size, &codec->plain);
    if (r < 0)
        return r;
    const uint8_t *plain = (const uint8_t *)codec->plain.data;
    reading.sizes = (Input){plain, plain + codec->plain.length, false};
    const uint64_t rounding = take(&reading.sizes);
    const uint64_t shift = take(&reading.sizes);
    const uint64_t keys_size = take(&reading.sizes);
    const uint64_t places_size = take(&reading.sizes);
    if (rounding >= ROUND_AWAY || shift > SHIFT_MAX)
        return -EBADMSG;
    choose_bits(section, (Rounding)rounding, reading.bits);
    reading.shift = (unsigned)shift;
    Input keys = take_part(&reading.sizes, keys_size);
    reading.places = take_part(&reading.sizes, places_size);

    while (keys.next < keys.end && !reading.sizes.is_bad) {
        const Input key = take_part(&keys, take(&keys));
        take_figures(&reading);
        if (key.is_bad || key.next == key.end || key.end[-1] != '\0' || reading.places.is_bad)
            return -EBADMSG;
        step_add_entry(step, section, (const char *)key.next, (size_t)(key.end - key.next), reading.figures,
                       reading.first, reading.end, fit);
    }
    return reading.sizes.is_bad ? -EBADMSG : step_failed(step) ? -ENOMEM : 0;
}

int codec_decode_step(Codec *codec, const Buffer *sections, size_t n_events, unsigned wanted, const Fit *fit,
                      Step *step) {
    size_t at = 0;
    size_t size = 0;
    int r = 0;

    for (Section section = 0; r == 0 && section < SECTIONS; section++) {
        size = next_blob(sections, &at, size);
        if (wanted & SECTION_BIT(section))
            r = codec_decode(codec, section, n_events, sections->data + at, size, fit, step);
    }
    return r;
}
