#include "daemon/api/handlers.h"
#include "daemon/api/metrics.h"
#include "daemon/web/assets.h"

int handle_metrics(Request *request, Error *error) {
    const int r = metrics_write(request->api->profiles, &request->reply, error);
    if (r < 0)
        return r;

    request->content_type = METRICS_CONTENT_TYPE;
    return request_charge_reply(request, error);
}

int handle_page(Request *request, Error *error) {
    const char *name = request->captures[0] ? request->captures[0] : "index.html";
    const Asset *asset = web_assets;

    while (asset->name && strcmp(asset->name, name) != 0)
        asset++;
    if (!asset->name)
        return error_set(error, ENOENT, "not-found", "the web page has no file '%.100s'", name);

    request->content_type = asset->content_type;
    request->security_policy = WEB_CONTENT_SECURITY_POLICY;
    buffer_add_bytes(&request->reply, asset->data, asset->size);
    return 0;
}
