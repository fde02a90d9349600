"""`fleetgp serve`: the service."""

import argparse

from fleetcli import connection, terminal
from fleetcli.commands import Commands

OPTIONS = {
    "host": ("ADDRESS", "where to listen (default: 127.0.0.1, this machine only)"),
    "port": ("PORT", "0 takes a free one (default: 8000)"),
    "data_dir": ("DIR", f"holds the admin token and the SQLite database (default: {connection.DATA_DIR})"),
    "database_url": ("URL", "postgresql://... in place of SQLite"),
    "dask_scheduler": ("URL", "tcp://... in place of local workers"),
    "workers": ("COUNT", "local processes that fit and plan (default: one a core)"),
    "tls_certificate": ("FILE", "serve HTTPS with this PEM certificate chain"),
    "tls_key": ("FILE", "its private key, if that is a file of its own"),
    "log_level": ("LEVEL", "debug, info, warning or error (default: info)"),
}


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "serve",
        help="run the service",
        description="Run the service. It needs no set-up, and makes an admin token on its first start. "
        "Each option also comes from the environment: --data-dir is FLEETGP_DATA_DIR.",
    )
    for name, (metavar, meaning) in OPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", metavar=metavar, help=meaning)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    from pydantic import ValidationError

    from fleetclient.admin.messages import TOKEN_FILE
    from fleetmodel.extras import needs_extra
    from fleetmodel.spec.section import explain

    with needs_extra("server", "fleetgp serve"):
        from fleetserver.serve import serve
        from fleetserver.settings import Settings

    try:
        settings = Settings(**{name: value for name in OPTIONS if (value := getattr(arguments, name)) is not None})
    except ValidationError as error:
        raise ValueError(explain(error)) from None
    token = "FLEETGP_ADMIN_TOKEN" if settings.admin_token else settings.data_dir / TOKEN_FILE
    serve(
        settings,
        lambda url: print(
            terminal.printable(f"The service and its dashboard are at {url}. The admin token is in {token}."),
            flush=True,
        ),
    )
