#pragma once

#include <stddef.h>

/* The page may load its own files and ask its own daemon, and nothing else. */
#define WEB_CONTENT_SECURITY_POLICY                                                                 \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

/* A file of the web page, built into the program. */
typedef struct WebAsset {
    const char *path; /* "/" or "/static/NAME" */
    const char *content_type;
    size_t size;
    const char *data;
} WebAsset;

/* Written by embed.py. */
extern const WebAsset web_assets[];
extern const size_t web_asset_count;
