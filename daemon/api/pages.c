#include "daemon/api/handlers.h"
#include "daemon/api/metrics.h"
#include "daemon/web/assets.h"

/* About what a row of a report takes while it waits for its reader. */
#define BYTES_PER_ROW 512

int handle_metrics(Request *request, Error *error) {
    const int r = metrics_write(request->api->profiles, &request->reply, error);
    if (r < 0)
        return r;

    request->content_type = METRICS_CONTENT_TYPE;
    if (request->reply.length <= REPORT_BYTES_AT_ONCE)
        return 0;
    return request_charge_rows(request, request->reply.length / BYTES_PER_ROW, error);
}

int handle_page(Request *request, Error *error) {
    char path[128] = "/";

    if (request->captures[0])
        snprintf(path, sizeof(path), "/static/%s", request->captures[0]);
    const WebAsset *asset = web_assets;
    while (asset < web_assets + web_asset_count && strcmp(asset->path, path) != 0)
        asset++;
    if (asset == web_assets + web_asset_count)
        return error_set(error, ENOENT, "not-found", "the web page has no file '%s'", path);

    request->content_type = asset->content_type;
    request->security_policy = WEB_CONTENT_SECURITY_POLICY;
    buffer_add_bytes(&request->reply, asset->data, asset->size);
    return 0;
}
