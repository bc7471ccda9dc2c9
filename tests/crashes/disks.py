"""Where a sweep keeps its project, and how it goes back to the start for each step."""

import shutil
import subprocess


class Folder:
    def __init__(self, root):
        self.site, self.saved = root / "site", root / "saved"

    def save(self):
        shutil.copytree(self.site, self.saved)

    def rewind(self):
        shutil.rmtree(self.site)
        shutil.copytree(self.saved, self.site)

    def after_the_stop(self):
        pass


class LoopDevice(Folder):
    """ext4 in a file. A copy of it lacks what the kernel has not written yet, as after a power cut."""

    def save(self):
        subprocess.run(["sync", "--file-system", self.site], check=True)
        shutil.copyfile(self.site.with_name("disk"), self.saved)

    def rewind(self):
        self._boot(self.saved.read_bytes())

    def after_the_stop(self):
        self._boot(self.site.with_name("disk").read_bytes())

    def _boot(self, image):
        subprocess.run(["umount", self.site], check=True)
        (disk := self.site.with_name("disk")).unlink()
        disk.write_bytes(image)
        # Without that option, ext4 would cover for a missing flush before a rename.
        subprocess.run(["mount", "-o", "loop,noauto_da_alloc", disk, self.site], check=True)
