"""An envelope from a writer that still uses Arrow's old framing."""

import pyarrow as pa


def test_the_warning_names_the_legacy_framing(machine):
    reader = pa.ipc.open_stream(machine.envelope())
    options = pa.ipc.IpcWriteOptions(use_legacy_format=True)
    with pa.ipc.new_stream(str(machine.home / "old.arrow"), reader.schema, options=options) as writer:
        writer.write(reader.read_next_batch())
    done = machine.run("check", "old.arrow")
    assert (done.returncode, "legacy framing of Arrow before 0.15" in done.stdout + done.stderr) == (0, True)
