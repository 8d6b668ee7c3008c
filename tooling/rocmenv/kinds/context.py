"""What a kind is given beside the target: the tools, and the state of the project to look at."""

from contextlib import AbstractContextManager
from pathlib import Path

from rocmenv.base import cache
from rocmenv.base.once import Once
from rocmenv.building import confined
from rocmenv.building.builder import Builder
from rocmenv.building.compiling import Compiler
from rocmenv.project import files
from rocmenv.project.config import Target
from rocmenv.project.sandbox import view
from rocmenv.project.sandbox.sandbox import Sandbox
from rocmenv.project.sandbox.tree import Changes, Tree
from rocmenv.project.sandbox.view import Layout, View


class Context:
    def __init__(self, compiler: Compiler, tree: Tree, is_traced: bool = False) -> None:
        """`is_traced`: a build is to note the commands that it runs, where it can."""
        self.compiler, self.tree, self.is_traced = compiler, tree, is_traced
        self.once = Once()
        """For what the archs of a target share."""

    @property
    def builder(self) -> Builder:
        return self.compiler.builder

    @property
    def root(self) -> Path:
        """The project's own, whichever state this is."""
        return self.tree.root

    def is_own(self, path: str) -> bool:
        """Whether it is a file of the working tree, and not ignored. Or one of this revision's."""
        is_own = path in self.once("own files", lambda: set(files.own(self.root)))
        return is_own or (self.tree.is_revision and path in self.tree.tracked)

    def timeout(self, target: Target) -> float:
        return self.builder.timeout(target.timeout)

    @property
    def view(self) -> View:
        """Where this state's files can be read."""
        return self.once("view", self._lay_out)

    def _lay_out(self) -> View:
        top, work = str(self.tree.top), self.builder.store.work
        if not self.tree.changes:
            return View(top)
        folder = str(work.hold(work.own_folder("view", top)) / view.NAME)
        with cache.explained():
            Layout(folder, top, self.tree.changes).make()
        self.builder.forget_files()
        return View(top, folder)

    def sandbox(
        self, *key: object, changes: Changes | None = None, outlives: bool = False
    ) -> AbstractContextManager[Sandbox]:
        """A new one, which starts from this state, or from `changes`."""
        how = self.once("method", lambda: confined.method_for(self.builder, self.tree))
        tree = self.tree if changes is None else self.tree._replace(changes=changes)
        return confined.opened(self.builder, how, tree, *key, outlives=outlives)

    def lasting_sandbox(
        self, *key: object, changes: Changes | None = None, outlives: bool = False
    ) -> Sandbox:
        """One whose files stay to the end of the run, for the compiles that read them."""
        opened = self.sandbox(*key, self.tree.is_confined, changes=changes, outlives=outlives)
        return self.builder.store.work.hold(opened)
