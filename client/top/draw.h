#pragma once

#include "client/top/page.h"
#include "client/top/view.h"

/* The whole screen. It also brings the view's scrolling into range. */
void draw_screen(Page *page, size_t height, const Data *data, View *view);

/* Its parts. The list takes at most `height` lines; a detail takes what it needs. */
void draw_list(Page *page, size_t height, const Data *data, View *view);
void draw_detail(Page *page, const Data *data, const View *view);
