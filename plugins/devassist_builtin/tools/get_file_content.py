"""The tool that reads a file."""

from devassist import ToolContext, ToolError, tool

MAX_CHARACTERS = 16_000


@tool(scope="read")
def get_file_content(
    ctx: ToolContext, file_path: str, start_line: int = 1, end_line: int | None = None
) -> str:
    """Read a text file, or some of its lines (counted from 1)."""
    text = ctx.sandbox.read_text(file_path)
    lines = text.removesuffix("\n").split("\n")
    start, end = max(start_line, 1), min(end_line or len(lines), len(lines))
    if start > end:
        raise ToolError(f"start_line must be at most end_line; {file_path} has {len(lines)} lines")
    wanted = "\n".join(lines[start - 1 : end])
    if len(wanted) <= MAX_CHARACTERS:
        is_whole = end - start + 1 == len(lines)
        return (
            (text or "[empty]") if is_whole else f"[lines {start}-{end} of {len(lines)}]\n{wanted}"
        )
    shown, whole_lines, _ = wanted[:MAX_CHARACTERS].rpartition("\n")
    if not whole_lines:
        size = len(lines[start - 1])
        return f"[partial: line {start} has {size} characters]\n{wanted[:MAX_CHARACTERS]}"
    last = start + shown.count("\n")
    return f"[partial: lines {start}-{last} of {len(lines)}; go on with start_line]\n{shown}"
