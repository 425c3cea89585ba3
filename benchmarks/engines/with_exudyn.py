"""Exudyn: implicit steps with a sparse solver for joints, explicit ones for penalty contact."""

import math

import exudyn
import numpy as np
from exudyn import itemInterface as items
from exudyn.rigidBodyUtilities import RigidBodyInertia
from scipy.spatial.transform import Rotation

from engines import Peer, Unsupported, hinges

_OUTPUT = exudyn.OutputVariableType
_CONTACT_SUBSTEPS = 20
_STIFFNESS, _DAMPING = 1e6, 200.0
"""Of each side of a contact, in N/m and N s/m."""


def _matrix(body):
    return Rotation.from_quat(body.orientation, scalar_first=True).as_matrix()


class Runner(Peer):
    def __init__(self, case, scene):
        if case.family in ("pyramid", "humanoid"):
            raise Unsupported("Exudyn's general contact has no boxes or capsules")
        super().__init__(case, scene)
        self.container, self.taken = exudyn.SystemContainer(), 0
        self.system = self.container.AddSystem()
        self.bodies = {None: self.system.CreateGround()}
        self.settings = exudyn.SimulationSettings()
        self.settings.solution.file.write = False
        self.settings.linearSolver.solverType = exudyn.LinearSolverType.EigenSparse
        self.solver = exudyn.MainSolverImplicitSecondOrder()
        build = {"chain": self._chain, "four-bar": self._planar_linkage, "pile": self._pile}
        build[case.family]([body for body in scene.bodies if body.motion == "dynamic"])
        self.system.Assemble()
        integration = self.settings.timeIntegration
        integration.endTime = case.duration
        integration.numberOfSteps = round(case.duration / self.dt)
        self.solver.InitializeSolver(self.system, self.settings)

    def _add_bodies(self, bodies, **more):
        for body in bodies:
            self.bodies[body.name] = self.system.CreateRigidBody(
                referencePosition=list(body.position),
                referenceRotationMatrix=_matrix(body),
                inertia=RigidBodyInertia(body.mass, np.array(body.inertia)),
                gravity=list(self.scene.gravity),
                **more,
            )

    def _marker(self, name, point):
        marker = items.MarkerBodyPosition(bodyNumber=self.bodies[name], localPosition=list(point))
        return self.system.AddMarker(marker)

    def _chain(self, bodies):
        """Exudyn shortens its step where Newton's method fails, as it does on a taut chain."""
        integration = self.settings.timeIntegration
        integration.generalizedAlpha.spectralRadius = 0.6
        integration.newton.relativeTolerance = integration.newton.absoluteTolerance = 1e-6
        integration.minimumStepSize = 1e-6
        self._add_bodies(bodies)
        for joint in self.scene.joints:
            markers = [
                self._marker(joint.parent, joint.parent_frame.position),
                self._marker(joint.child, joint.child_frame.position),
            ]
            self.system.AddObject(items.SphericalJoint(markerNumbers=markers))

    def _planar_linkage(self, bodies):
        """In the xy plane, where no row is redundant, with the step that holds 1e-3 J."""
        self.dt /= 3
        for body in bodies:
            node = items.Rigid2D(
                referenceCoordinates=[*body.position[:2], 0.0],
                initialVelocities=[*body.velocity[:2], body.angular_velocity[2]],
            )
            self.bodies[body.name] = self.system.AddObject(
                items.RigidBody2D(
                    mass=body.mass, inertia=body.inertia[2][2], nodeNumber=self.system.AddNode(node)
                )
            )
            weight = list(np.multiply(body.mass, self.scene.gravity))
            centre = self._marker(body.name, (0, 0, 0))
            self.system.AddLoad(items.Force(markerNumber=centre, loadVector=weight))
        for *ends, point, _ in hinges(self.scene):
            markers = [
                self._marker(n, self.scene.body(n).pose.inverse().apply(point) if n else point)
                for n in ends
            ]
            self.system.AddObject(items.RevoluteJoint2D(markerNumbers=markers))

    def _pile(self, bodies):
        self._add_bodies(bodies, nodeType=exudyn.NodeType.RotationRotationVector)
        contact = self.system.AddGeneralContact()
        contact.SetFrictionPairings([[bodies[0].shapes[0].material.friction]])
        contact.frictionProportionalZone = 0.05
        radius, centres = bodies[0].shapes[0].geometry.radius, [body.position for body in bodies]
        low, high = np.min(centres, 0) - 3 * radius, np.max(centres, 0) + 3 * radius
        contact.SetSearchTreeBox(low, high)
        contact.SetSearchTreeCellSize([math.ceil(edge / (2 * radius)) for edge in high - low])
        for body in bodies:
            node = self.system.GetObject(self.bodies[body.name])["nodeNumber"]
            marker = self.system.AddMarker(items.MarkerNodeRigid(nodeNumber=node))
            contact.AddSphereWithMarker(marker, radius, _STIFFNESS, _DAMPING, 0)
        self._add_planes(contact, 4 * np.abs([low, high]).max())
        self.dt /= _CONTACT_SUBSTEPS
        self.solver = exudyn.MainSolverExplicit()
        integration = self.settings.timeIntegration
        integration.solverType = exudyn.DynamicSolverType.VelocityVerlet
        integration.explicit.computeEndOfStepAccelerations = False
        integration.explicit.computeMassMatrixInversePerBody = True

    def _add_planes(self, contact, reach):
        """Each as one large triangle."""
        ground = self.system.AddMarker(items.MarkerBodyRigid(bodyNumber=self.bodies[None]))
        corners = [(reach, 0, 0), (-reach, reach, 0), (-reach, -reach, 0)]
        contact.computeExactStaticTriangleBins = True
        for body in self.scene.bodies:
            for shape in body.shapes if body.motion == "fixed" else ():
                points = [list((body.pose * shape.pose).apply(corner)) for corner in corners]
                contact.AddTrianglesRigidBodyBased(
                    ground, _STIFFNESS, _DAMPING, 0, points, [[0, 1, 2]], staticTriangles=True
                )

    @property
    def internal_steps(self):
        return self.taken

    def step(self, count):
        self.solver.it.endTime = (self.steps + count) * self.dt
        if not self.solver.SolveSteps(self.system, self.settings):
            raise FloatingPointError("diverges")
        self.taken += self.solver.it.currentStepIndex - 1

    def motion(self, name):
        position, turn, velocity, spin = (
            self.system.GetObjectOutputBody(self.bodies[name], getattr(_OUTPUT, kind))
            for kind in ("Position", "RotationMatrix", "Velocity", "AngularVelocity")
        )
        orientation = Rotation.from_matrix(np.reshape(turn, (3, 3))).as_quat(scalar_first=True)
        return position, orientation, velocity, spin
