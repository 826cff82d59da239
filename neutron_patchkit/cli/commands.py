"""Each command's one library call."""

from argparse import Namespace

import neutron_patchkit as kit

from ..project.targets import only
from . import terminal


def _series(settings: kit.Settings, options: Namespace) -> list[kit.Series]:
    every = settings.series(options.package, options.patches)
    for series in every:
        terminal.complain(
            *(
                f"note: {series.folder / name} is not in the series, so it is not used"
                for name in series.unlisted
            )
        )
    return every


def _host_series(settings: kit.Settings, options: Namespace) -> kit.Series:
    options.package = settings.package(options.package).name
    return only(_series(settings, options))


def overlay(options: Namespace) -> object:
    settings = kit.load_settings()
    changes = kit.plan(_series(settings, options), settings.tree(options.tree), platform=options.platform)
    return kit.write_overlay(
        changes, options.output, root=(options.tree or settings.base) if options.from_root else None
    )


def bump_check(options: Namespace) -> object:
    settings = kit.load_settings()
    series = _series(settings, options)
    if options.write or options.dry_run:
        return kit.upgrade(
            settings, options.tree, series=series, upstream=options.upstream, dry_run=options.dry_run
        )
    return kit.bump_check(series, settings.tree(options.tree), upstream=options.upstream)


def releases(options: Namespace) -> object:
    settings = kit.load_settings()
    series = only(_series(settings, options))
    base = settings.tree() if settings.base and not options.since and not series.package.hosts_only else None
    return kit.releases(series, since=options.since, base=base, upstream=options.upstream)


def build(options: Namespace) -> object:
    settings = kit.load_settings()
    series, base = _series(settings, options), settings.tree(options.tree)
    platforms = [platform for listed in options.platform for platform in listed.split(",")]
    return kit.build_image(
        series, base, options.tag, platforms=platforms, tag=not options.no_tag, expect=options.expect
    )


def smoke(options: Namespace) -> object:
    series = _series(kit.load_settings(), options)
    return kit.smoke(series, options.image, run=options.run, platform=options.platform, python=options.python)


def add(options: Namespace) -> object:
    settings = kit.load_settings()
    return kit.add_patch(
        _series(settings, options),
        options.source,
        settings.tree(options.tree),
        upstream=options.upstream,
        name=options.name,
        message=options.message,
        exact=options.exact,
        dry_run=options.dry_run,
    )


def refresh(options: Namespace) -> object:
    settings = kit.load_settings()
    series, tree = only(_series(settings, options)), settings.tree(options.tree)
    has_old_base = options.old_base or (options.tree and settings.base and not series.package.hosts_only)
    old_base = settings.tree(options.old_base) if has_old_base else None
    return kit.refresh_series(
        series, tree, old_base=old_base, upstream=options.upstream, dry_run=options.dry_run
    )


def drop(options: Namespace) -> object:
    return kit.drop_patch(_series(kit.load_settings(), options), options.names, dry_run=options.dry_run)


def override(options: Namespace) -> object:
    return kit.set_override(options.inventory, options.image, dry_run=options.dry_run)


def kyverno(options: Namespace) -> object:
    settings = kit.load_settings()
    base, repository = settings.tree(options.tree), options.repository or settings.repository
    return kit.allow_in_kyverno(options.file, base, repository, check=options.check, dry_run=options.dry_run)


def verify(options: Namespace) -> object:
    settings = kit.load_settings()
    return kit.verify_rollout(
        _series(settings, options),
        repository=settings.repository,
        image=options.image,
        node=options.node,
        daemonset=options.daemonset,
        python=options.python,
    )


def apply(options: Namespace) -> object:
    return kit.apply_to_host(
        _host_series(kit.load_settings(), options),
        options.tree,
        hold=options.hold,
        restart=options.restart,
        dry_run=options.dry_run,
        settle=options.settle,
    )


def status(options: Namespace) -> object:
    settings = kit.load_settings()
    package = settings.package(options.package)
    has_series = options.patches or package.name in settings.packages
    return kit.host_status(_host_series(settings, options) if has_series else package, options.tree)


def rollback(options: Namespace) -> object:
    package = kit.load_settings().package(options.package)
    return kit.rollback_host(
        package, options.tree, restart=options.restart, dry_run=options.dry_run, settle=options.settle
    )
