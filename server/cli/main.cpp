#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <exception>

#include "server/cli/backup.h"
#include "server/cli/check.h"
#include "server/cli/serve.h"
#include "server/cli/token.h"
#include "server/client/verbs.h"
#include "server/version.h"

namespace varve::server {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

void AddServe(CLI::App& app, ServeFlags& flags) {
  CLI::App& serve = *app.add_subcommand("serve", "Run the database server");
  serve.add_option("--data", flags.data, "The data folder, created if need be")
      ->type_name("DIR")
      ->capture_default_str();
  serve.add_option("--listen", flags.listen, "Where to serve HTTP")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  serve
      .add_option("--memory", flags.memory,
                  "Memory to stay within, such as 2GiB; by default the machine's or the cgroup's")
      ->type_name("SIZE");
  serve.add_option("--config", flags.config, "The TOML configuration, reloaded on SIGHUP")
      ->type_name("FILE");
  serve.add_flag("--demo", flags.demo, "Serve made-up data from a folder that goes at the stop")
      ->excludes("--data", "--config");
  serve.add_flag("--no-auth", flags.no_auth,
                 "Run without tokens on any address, open to all who reach it");
}

const CLI::App& AddToken(CLI::App& app, TokenFlags& flags) {
  CLI::App& token = *app.add_subcommand("token", "Make a secret, and the [[token]] for it");
  token.add_option("--can", flags.can, "Some of read, write and admin; by default read,write")
      ->type_name("LIST")
      ->delimiter(',');
  token.add_option("--match", flags.match, "The series that it is confined to; by default all")
      ->type_name("SELECTOR");
  return token;
}

const CLI::App& AddCheck(CLI::App& app, CheckFlags& flags) {
  CLI::App& check =
      *app.add_subcommand("check", "Check a data folder for damage, or a configuration");
  CLI::Option* data =
      check.add_option("--data", flags.data, "The data folder, which a server may be using")
          ->type_name("DIR")
          ->capture_default_str();
  CLI::Option* repair =
      check.add_flag("--repair", flags.repair,
                     "Set what is damaged aside and keep the rest; stop the server first");
  check
      .add_option("--config", flags.config,
                  "Check this configuration instead, and say what it means")
      ->type_name("FILE")
      ->excludes(data, repair);
  return check;
}

const CLI::App& AddBackup(CLI::App& app, BackupFlags& flags) {
  CLI::App& backup = *app.add_subcommand("backup", "Copy a data folder, or update its copy");
  backup.add_option("--data", flags.data, "The data folder, which a server may be using")
      ->type_name("DIR")
      ->capture_default_str();
  backup.add_option("destination", flags.destination, "A new folder, or an earlier backup")
      ->type_name("DIR")
      ->required();
  return backup;
}

int Main(int argc, char** argv) {
  CLI::App app("Varve, a time-series database", "varve");
  app.set_version_flag("--version", fmt::format("varve {}", kVersion));
  app.require_subcommand(0, 1);
  ServeFlags flags;
  AddServe(app, flags);
  const auto run_client_verb = client::AddVerbs(app);
  CheckFlags check_flags{.data = flags.data};
  const CLI::App& check = AddCheck(app, check_flags);
  BackupFlags backup_flags{.data = flags.data};
  const CLI::App& backup = AddBackup(app, backup_flags);
  TokenFlags token_flags;
  const CLI::App& token = AddToken(app, token_flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsage;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kBadUsage;
  }
  if (const std::optional<int> exit_code = run_client_verb()) return *exit_code;

  const Status status = check.parsed()    ? Check(check_flags)
                        : backup.parsed() ? Backup(backup_flags)
                        : token.parsed()  ? MakeToken(token_flags)
                                          : Serve(flags);
  if (status.ok()) return 0;
  fmt::print(stderr, "varve: {}\n", status.message());
  if (status.code() == StatusCode::kCorruption) {
    fmt::print(
        stderr,
        "varve: restore a backup, or keep what is readable: varve check --repair --data DIR\n");
  }
  return status.code() == StatusCode::kInvalid ? kBadUsage : kFailure;
}

}  // namespace
}  // namespace varve::server

int main(int argc, char** argv) {
  try {
    return varve::server::Main(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "varve: %s\n", error.what());
    return varve::server::kFailure;
  }
}
