#pragma once

#include <span>

#include "config/dialect.h"
#include "config/druid/property_set.h"
#include "config/druid/value_reader.h"
#include "laneway/config/druid/deployment.h"

// The parts of a `Deployment`. Each is meaningful only if the reader's status stays OK.
namespace laneway::druid {

/// Its notes go to the reader.
detail::Imported read_scheduler(PropertySet& properties, ValueReader& reader);
ContextPolicy read_context_policy(PropertySet& properties, ValueReader& reader,
                                  const Config& config);
Router read_router(PropertySet& properties, ValueReader& reader);
ServerSelection read_server_selection(PropertySet& properties, ValueReader& reader);
RuleBook read_rule_book(std::span<const detail::Source* const> files, PropertySet& properties,
                        ValueReader& reader);

}  // namespace laneway::druid
