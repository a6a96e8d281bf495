#include "postgres/backend/identity.h"

#include <cstdint>
#include <cstring>

#include "postgres/settings.h"

namespace laneway::postgres {
namespace {

std::uint64_t catalog_changes = 1;
std::uint64_t catalog_changes_read = 0;

void note_catalog_change(Datum /*argument*/, int /*cache*/, std::uint32_t /*hash*/) {
  ++catalog_changes;
}

/// `role` and those that it is a member of, the nearest first.
List* roles_of(Oid role) {
  List* roles = lappend_oid(NIL, role);
  for (int index = 0; index < list_length(roles); ++index) {
    CatCList* grants =
        SearchSysCacheList1(AUTHMEMMEMROLE, ObjectIdGetDatum(list_nth_oid(roles, index)));
    for (int at = 0; at < grants->n_members; ++at) {
      const auto* grant =
          reinterpret_cast<Form_pg_auth_members>(GETSTRUCT(&grants->members[at]->tuple));
      roles = list_append_unique_oid(roles, grant->roleid);
    }
    ReleaseSysCacheList(grants);
  }
  return roles;
}

void read_catalogs(Identity& identity, Oid role) {
  const auto or_empty = [](const char* name) { return name != nullptr ? name : ""; };
  identity.user.assign(or_empty(GetUserNameFromId(role, true)));
  identity.database.assign(or_empty(get_database_name(MyDatabaseId)));
  identity.memberships.assign({});
  const List* roles = roles_of(role);
  for (int index = 1; index < list_length(roles); ++index) {
    const char* name = GetUserNameFromId(list_nth_oid(roles, index), true);
    if (name != nullptr && !identity.memberships.append({name, std::strlen(name) + 1})) {
      ereport(WARNING, errmsg("laneway: selectors see only the nearest %d of this role's %d "
                              "memberships",
                              index - 1, list_length(roles) - 1));
      break;
    }
  }
}

}  // namespace

// It goes by the session's role, which only a superuser can change. SET ROLE is open to anyone.
bool is_exempt() {
  return MyBackendType != B_BACKEND || proc_exit_inprogress || settings.mode() == Mode::off ||
         settings.bypass || (settings.exempt_superusers && superuser_arg(GetSessionUserId()));
}

void refresh(Identity& identity, std::string_view text, bool& has_changed) {
  const Oid role = GetSessionUserId();
  if (const std::uint64_t changes = catalog_changes;
      changes != catalog_changes_read || role != identity.role) {
    has_changed = true;
    identity.role = InvalidOid;  // In case of an error.
    read_catalogs(identity, role);
    identity.pid = MyProcPid;
    identity.role = role;
    catalog_changes_read = changes;
  }
  has_changed |= std::exchange(identity.priority, settings.priority) != settings.priority;
  has_changed |= identity.application.update(application_name);
  has_changed |= identity.group.update(settings.group);
  has_changed |= identity.lane.update(settings.lane);
  has_changed |= identity.text.update(text);
}

void watch_catalogs() {
  for (const int cache : {AUTHOID, AUTHMEMROLEMEM}) {
    CacheRegisterSyscacheCallback(cache, note_catalog_change, 0);
  }
}

}  // namespace laneway::postgres
