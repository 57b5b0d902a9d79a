(** * Goals, and the evidence for them
    Not trusted. *)
From Coq Require Import ZArith List Bool.
From Cuq Require Export Launch Outline Substitution.
From Cuq Require Arith.
Import ListNotations.

(** An input that a clause fixes is a constant in every goal. *)
Fixpoint pinned (all : list clause) (i : positive) : term :=
  match all with
  | [] => Input i
  | Holds (Apply OpEqual (Input j) (Const n) _) :: rest => if Pos.eqb i j then Const n else pinned rest i
  | _ :: rest => pinned rest i
  end.

Definition pin (c : contract) : term -> term := substitute Var (pinned (requires c)).

Fixpoint instance (inputs vars : positive -> term) (cl : clause) (values : list term) : term :=
  match cl, values with
  | Holds condition, _ => substitute vars inputs condition
  | ForAll x low limit body, value :: rest =>
      Implies (Within (substitute vars inputs low) value (substitute vars inputs limit))
              (instance inputs (fun y => if Pos.eqb y x then value else vars y) body rest)
  | ForAll _ _ _ _, [] => one
  end.

(** [premise] gives a hypothesis for each reference but a [Clause]. *)
Record goal : Set := Prove { premise : reference -> term; claim : term }.

Definition hypothesis (c : contract) (g : goal) (r : reference) : term :=
  match r with
  | Clause n values => simplify (instance (pinned (requires c)) (fun _ => zero) (nth n (clauses c) (Holds one)) values)
  | _ => premise g r
  end.

Definition justified (c : contract) (g : goal) (e : evidence) : bool :=
  let (uses, why) := e in Arith.proves (map (hypothesis c g) uses) (claim g) why.

Definition trivial (t : term) : bool :=
  match t with Const n => truthy n | Apply OpEqual a b _ => term_eqb a b | _ => false end.

(** Trivial goals take no evidence. *)
Fixpoint discharged (c : contract) (goals : list goal) (whys : list evidence) : bool :=
  match goals with
  | [] => true
  | g :: rest =>
      if trivial (claim g) then discharged c rest whys
      else match whys with
           | why :: later => if justified c g why then discharged c rest later else false
           | [] => false
           end
  end.
