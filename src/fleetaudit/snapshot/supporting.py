"""Files that have logic but are not in a programming language: infrastructure, build files,
grammars and templates. They are audited beside the code that they serve."""

import re

LONGEST = 150_000
_BY_NAME = re.compile(
    r"(^|/)((Docker|Container)file([.-][\w.-]+)?|(GNUm|M|m)akefile(\.am)?|CMakeLists\.txt"
    r"|meson\.build|configure\.ac|BUILD(\.bazel)?|[Jj]ustfile|(Jenkins|Rake|Vagrant|Caddy)file"
    r"|((docker-)?compose|action|Taskfile|\.gitlab-ci|azure-pipelines|serverless)(\.[\w.-]+)?\.ya?ml"
    r"|\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml|\.circleci/config\.yml|nginx[\w.-]*\.conf)$"
    r"|\.(dockerfile|mk|cmake|gradle|bzl|tf|hcl|bicep|nix|service|socket|timer"
    r"|y|yy|l|g4|peg|pegjs|peggy|pest|lark|awk)$"
)
_TEMPLATE = re.compile(
    r"\.(html?|erb|ejs|hbs|jinja2?|j2|twig|jsp|cshtml|razor"
    r"|tmpl|tpl|gohtml|gotmpl|liquid|njk|mustache|handlebars|haml|slim|pug|ftlh?|vm|h?eex|tera|mako)$"
    r"|(^|/)templates/.*\.(ya?ml|txt|xml|conf)$"
)
_LOGIC = re.compile(
    r"(\{\{[-#~]?|\{%-?|<%|<#|\{#?)\s*(if|unless|for|foreach|each|range|with|list|case)\b"
    r"|[@#](if|for|foreach|switch) ?\(|^[ \t]*-? ?(if|unless|each) \w"
    r"|\s(\*ng[A-Z]\w+|(v|x|ng)-(if|for|show)|th:(if|each)|sec:authorize|\(\w+\)|on(click|submit))=",
    re.M,
)
_DEPLOYED = re.compile(r"^kind: *(?!CustomResourceDefinition)\w|^- hosts:|^AWSTemplateFormat", re.M)
_BUILD_SCRIPT = re.compile(r"(^|/)(setup\.py|Package\.swift|[^/]*\.gradle\.kts)$")
_FOR_THE_EDITOR = re.compile(r"(^|/)\.(devcontainer|vscode|idea)/")


def is_supporting(path: str, text: str) -> bool:
    if len(text) > LONGEST or _FOR_THE_EDITOR.search(path):
        return False
    if is_build_script(path):  # most only list names and versions
        return bool(re.search(r"(?m)^\s*#?(if|for|def|fun|func|tasks)\b", text))
    return bool(
        _BY_NAME.search(path)
        or (is_template(path) and _LOGIC.search(text))
        or (path.endswith((".yml", ".yaml")) and _DEPLOYED.search(text))
    )


def is_build_script(path: str) -> bool:
    return bool(_BUILD_SCRIPT.search(path))


def is_template(path: str) -> bool:
    return bool(_TEMPLATE.search(path))
