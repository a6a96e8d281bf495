#pragma once

// Needs the library laneway::config. Everything for a host that speaks Druid.

#include "laneway/config/druid/deployment.h"
#include "laneway/config/druid/error_response.h"
#include "laneway/config/druid/iso8601.h"
#include "laneway/config/druid/request.h"
#include "laneway/config/druid/router.h"
#include "laneway/config/druid/rules.h"
#include "laneway/config/druid/server_selection.h"
